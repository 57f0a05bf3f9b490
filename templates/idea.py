# %% [markdown]
# # The idea
#
# :::{container} lede
# How can we learn what a model does without reading it?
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

# %% [markdown] tags=["documentation", "review"]
# Nearly every method in this book asks the model about *hybrid rows*: rows that take some features from one
# record and the rest from another. *Global* methods average the answers over the table, to show which
# features matter and how. *Local* methods account for one prediction. Most are *model-agnostic*: they need
# only predictions, so different kinds of model can be compared on equal terms. The book follows
# {cite:t}`boehmke2019`, chapter 16, and {cite:t}`orduz2021`.

# %% [markdown] tags=["teaching"]
# A model with thousands of fitted numbers cannot be understood by reading them. Yet whoever acts on its
# predictions needs to know what they rest on {cite:p}`doshivelez2017`. The way out is to treat the model as
# a scientist treats nature, and run experiments on it: change an input, and watch the output.
#
# Nearly every experiment in this book uses *hybrid rows*, which take some features from one record and the
# rest from another. The methods differ only in which hybrids they build and how they sum up the answers.
# The book follows {cite:t}`boehmke2019`, chapter 16, and {cite:t}`orduz2021`; {cite:t}`molnar2019` goes
# further.
#
# ## Global and local
#
# A *global* method describes the model over the whole table: which features it relies on, how predictions
# respond to each, and which features act together. It gives the broad picture, at the price of averaging
# away whatever is particular to a row.
#
# A *local* method accounts for a single prediction. A feature that hardly matters on average can decide one
# case, and the person behind that case will want to know.
#
# ## Specific and agnostic
#
# A *model-specific* method reads the model’s own parts, such as its coefficients or its trees’ splits. It
# is direct, but its numbers cannot be compared across kinds of model, and some models have no such parts to
# read. A *model-agnostic* method needs only predictions, and so treats every model alike.
#
# ## Which method answers what

# %% tags=["setup"]
book.show_method_guide()

# %% [markdown]
# ## The rows to be explained

# %% tags=["setup"]
book.show_explained_rows()
