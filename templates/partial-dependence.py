# %% [markdown]
# # Partial dependence

# %% [markdown] tags=["lede"]
# How does the average prediction change as one feature changes?

# %% tags=["parameters"]
config = "../report.yml"
model = None
data = None
target = None
settings = {}

# %%
import pandas as pd

import ihml
from ihml.text import listed

book = ihml.open_book(config, model=model, data=data, target=target, settings=settings)

# %% [markdown] tags=["documentation", "review"]
# *Partial dependence* is the average prediction if one feature had the same value throughout
# ([Friedman 2001](references.bib#friedman2001)). It misleads where features are tied to each other;
# *accumulated local effects* (ALE) then hold up better, since they change each value only a little.

# %% [markdown] tags=["teaching"]
# ## The concept
#
# Importance says that a feature matters, but not how. For that, we give every row the same value $v$ of
# feature $j$, leave its other features $x_{i,-j}$ alone, and average the predictions
# ([Friedman 2001](references.bib#friedman2001)):
#
# $$\mathrm{PD}_j(v) = \frac{1}{n} \sum_{i=1}^{n} f(v, x_{i,-j})$$
#
# Doing so for a grid of values traces the *partial dependence* (PD) curve. It differs from a plot of the
# target against the feature, in which everything that goes with the feature changes too.

# %% [markdown] tags=["teaching", "algorithm"]
# **Partial dependence**
#
# 1. Choose a grid of values across the range of the feature.
# 2. For each value, copy the table and set the feature to that value in every row.
# 3. Predict the copy and average.
# 4. Plot the averages against the grid.

# %% [markdown] tags=["teaching"]
# Step 2 can produce absurd rows when the feature is tied to others. *Accumulated local effects* (ALE) avoid
# them ([Apley and Zhu 2020](references.bib#apley2020)). They cut the feature’s range into bins, move each
# row only between the two edges of its own bin, average the change in each bin, and add up those changes
# from left to right.

# %% [markdown] tags=["teaching"]
# ## By hand
#
# `worked_example` gives the first model, 500 rows drawn from its table, a leading feature and a few of its
# values. For each value we copy the rows, set the feature, predict and average.

# %% tags=["teaching"]
ex, rows, actual, feature, values = ihml.worked_example(book.ex, book.top_features)


def with_value(table, value):
    changed = table.copy()
    changed.loc[:, feature] = value
    return changed


by_hand = [ex.predict(with_value(rows, value)).mean() for value in values]
library = ihml.partial_dependence(ex.against(rows), feature, grid=values).table[
    "prediction"
]

# %% tags=["teaching", "setup"]
book.table(
    "worked-partial-dependence",
    pd.DataFrame(
        {"feature": feature, "value": values, "by_hand": by_hand, "library": library}
    ),
    f"The mean {ex.subject.quantity} from {ex.name}, over the same {ex.labels.counted(len(rows))}.",
    {
        "value": ex.labels.name(feature),
        "by_hand": "By hand",
        "library": "By the library",
    },
    unit=ex.subject.unit,
)

# %% [markdown] tags=["teaching"]
# ## The leading features

# %%
dependence = ihml.partial_dependence(
    book.explainers, book.top_features, **book.options("effects")
)
local_effects = ihml.ale(book.explainers, book.top_features)
book.say(dependence.summary())
book.figure(
    "partial-dependence",
    dependence.plot(beside=local_effects),
    dependence,
    "Partial dependence, with ALE shifted to the same level. Ticks along the bottom "
    "mark the deciles of the data. Where the two curves part among the ticks, trust "
    "ALE; far beyond them, trust neither. Both show how the model responds, which need "
    "not be what a change in the world would bring.",
)
book.export("partial-dependence", dependence.table_beside(local_effects))
book.export("ale", local_effects)

# %% tags=["setup"]
book.flags("partial-dependence")

# %% [markdown] tags=["teaching"]
# ## Flatness as importance
#
# A flat curve means that the feature does not move the average prediction. So the spread of each curve ranks
# the features too, and it does so without the target
# ([Greenwell et al. 2018](references.bib#greenwell2018)). *Spread* is the standard deviation of the curve’s
# points, or a quarter of their range for a categorical feature. Every point counts alike, so a feature can
# rank high by its effect at values that few rows have.

# %% tags=["teaching"]
spread = ihml.pd_importance(book.explainers, **book.options("effects"))
book.say(spread.summary())
book.figure(
    "pd-importance",
    spread.plot(top=12),
    spread,
    "The spread of each feature’s partial dependence.",
)

# %% [markdown] tags=["teaching"]
# ## Exercises

# %% [markdown] tags=["teaching", "exercise"]
# **Exercise: read the figure**
#
# In the first figure, whose curve covers the widest range of predictions for the first model, and roughly
# how wide is it?

# %% tags=["teaching", "answer"]
own = dependence.table.query("model == @ex.name")
own = own[own["output"] == ex.subject.output] if ex.classes else own
spans = (
    own.groupby("feature")["prediction"].max()
    - own.groupby("feature")["prediction"].min()
)
book.say(
    f"That of {ex.labels.name(spans.idxmax())}, over which the {ex.subject.quantity} "
    f"from {ex.name} spans {ex.subject.distance(spans.max())}."
)

# %% [markdown] tags=["teaching", "exercise"]
# **Exercise: change the code**
#
# In the code by hand, take the median of the predictions in place of their mean. Does the curve keep its
# shape?

# %% tags=["teaching", "answer"]
medians = pd.Series(
    [pd.Series(ex.predict(with_value(rows, value))).median() for value in values]
)
book.say(
    f"The medians are {listed(map(ex.subject.amount, medians))}, against means of "
    f"{listed(map(ex.subject.amount, by_hand))}. They part where a few rows respond "
    "much more than the rest."
)

# %% [markdown] tags=["teaching"]
# ## How far to trust it
#
# A curve is least reliable where the decile ticks are far apart, since few rows lie there. It is also an
# average: a feature that raises some predictions and lowers others can look flat. And it shows how the
# *model* responds, which need not be what would happen if the feature were changed in the world.

# %% tags=["setup"]
book.aside(dependence.sampling_note())
