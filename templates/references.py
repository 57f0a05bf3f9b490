# %% [markdown]
# # References
#
# :::{bibliography}
# :::

# %% tags=["parameters"]
config = "../report.yml"
model = None
data = None
target = None
settings = {}
