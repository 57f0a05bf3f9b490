# %% [markdown]
# # The idea

# %% [markdown] tags=["lede"]
# How can we learn what a model does without reading it?

# %% tags=["parameters"]
config = "../report.yml"
model = None
data = None
target = None
settings = {}

# %% tags=["setup"]
import pandas as pd

import ihml

book = ihml.open_book(config, model=model, data=data, target=target, settings=settings)

# %% [markdown] tags=["documentation", "review"]
# The methods ask the model about *hybrid rows*, which take some features from one record and the rest from
# another. *Global* methods average over the table; *local* ones account for one prediction. They follow
# [Boehmke and Greenwell 2019](references.bib#boehmke2019), chapter 16.

# %% [markdown] tags=["teaching"]
# A model with thousands of fitted numbers cannot be understood by reading them. Yet whoever acts on its
# predictions needs to know what they rest on ([Doshi-Velez and Kim 2017](references.bib#doshivelez2017)).
# The way out is to treat the model as a scientist treats nature, and run experiments on it: change an input,
# and watch the output.
#
# Nearly every experiment in this book uses *hybrid rows*, which take some features from one record and the
# rest from another. The methods differ only in which hybrids they build and how they sum up the answers. The
# book follows [Boehmke and Greenwell 2019](references.bib#boehmke2019), chapter 16, and
# [Orduz 2021](references.bib#orduz2021); [Molnar 2019](references.bib#molnar2019) goes further.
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
guide = {
    "inside": (
        "What do the model’s own parts say?",
        "Coefficients, tree splits",
        "Global, model-specific",
    ),
    "permutation": ("Which features does it need?", "Permutation importance", "Global"),
    "partial-dependence": (
        "How does it respond on average?",
        "Partial dependence, ALE",
        "Global",
    ),
    "ice": ("Do all rows respond alike?", "ICE curves", "Both"),
    "interactions": ("Which features act together?", "Friedman’s H", "Global"),
    "lime": ("Which simple rule holds near one row?", "LIME", "Local"),
    "shapley": ("What does each feature contribute?", "Shapley values", "Both"),
    "break-down": ("How does one prediction build up?", "Break Down", "Local"),
}
lines = [
    [question, book.link(chapter, method), scope]
    for chapter, (question, method, scope) in guide.items()
]
table = pd.DataFrame(lines, columns=["Question", "Method", "Scope"], dtype=object)
book.table(
    "methods", table, "The methods, by the question that each answers.", save=False
)

# %% [markdown]
# ## The rows to be explained

# %% tags=["setup"]
lines = [
    [case.name, f"row {case.row} of {case.table}", case.reason] for case in book.cases
]
table = pd.DataFrame(lines, columns=["Name", "Place", "Why this row"])
book.table(
    "explained-rows", table, "The explained rows. Places count from 0.", save=False
)
