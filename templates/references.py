# %% [markdown]
# # References

# %% [markdown] tags=["bibliography"]
# The works that this book cites are in [references.bib](references.bib).

# %% tags=["parameters"]
config = "../report.yml"
model = None
data = None
target = None
settings = {}
