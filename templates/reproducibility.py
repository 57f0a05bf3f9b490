# %% [markdown]
# # Reproducibility
#
# :::{container} lede
# What was this book made from, and which of its numbers are exact?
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
# ## Inputs
#
# The same inputs, settings and library versions rebuild this book to the same bytes. `ihml verify` checks
# the folder against its `manifest.json`; given the model and the data as well, it recomputes every number.

# %% tags=["setup"]
book.show_inputs()

# %% [markdown]
# ## How the numbers were computed

# %% tags=["setup"]
book.show_engines()
book.show_samples()

# %% [markdown]
# ## Settings and versions

# %% tags=["setup"]
book.show_settings()
book.show_versions()
