# %% [markdown]
# # Statements
#
# :::{container} lede
# What does the author say that the numbers cannot?
# :::

# %% tags=["parameters"]
config = "../report.yml"
model = None
data = None
target = None
settings = {}

# %% tags=["setup"]
import ihml

book = ihml.open_book(config, model=model, data=data, target=target, settings=settings)

# %% [markdown]
# The text in this chapter was supplied by the model’s author. Nothing in it was computed or checked.

# %% tags=["setup"]
book.show_statements()

# %% [markdown] tags=["review"]
# ## Sign-off
#
# This book is evidence for a review. It does not certify the model, and it claims compliance with no law,
# regulation or standard.

# %% tags=["review", "setup"]
book.show_sign_off()
