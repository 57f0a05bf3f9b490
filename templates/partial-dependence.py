# %% [markdown]
# # Partial dependence
#
# :::{container} lede
# How does the average prediction change as one feature changes?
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
# Give every row the same value of one feature and average the predictions; then move on to the next value.
# The resulting curve is the *partial dependence* (PD) {cite:p}`friedman2001`. *Accumulated local effects*
# (ALE) ask the same question but move each row only a little from its own value, so they stay reliable when
# features are related {cite:p}`apley2020`.

# %% [markdown] tags=["teaching"]
# ## The concept
#
# Importance says that a feature matters, but not how. For that, we give every row the same value $v$ of
# feature $j$, leave its other features $x_{i,-j}$ alone, and average the predictions
# {cite:p}`friedman2001`:
#
# $$\mathrm{PD}_j(v) = \frac{1}{n} \sum_{i=1}^{n} f(v, x_{i,-j})$$
#
# Doing so for a grid of values traces the *partial dependence* (PD) curve. It differs from a plot of the
# target against the feature, in which everything that goes with the feature changes too.
#
# :::{admonition} Partial dependence
# :class: algorithm
#
# 1. Choose a grid of values across the range of the feature.
# 2. For each value, copy the table and set the feature to that value in every row.
# 3. Predict the copy and average.
# 4. Plot the averages against the grid.
# :::
#
# Step 2 can produce absurd rows when the feature is tied to others. *Accumulated local effects* (ALE) avoid
# them {cite:p}`apley2020`. They cut the feature’s range into bins, move each row only between the two edges
# of its own bin, average the change in each bin, and add up those changes from left to right.

# %% [markdown] tags=["teaching"]
# ## By hand

# %% tags=["teaching"]
with book.if_applicable():
    example = ihml.worked_example(book.ex, "partial_dependence", book.example_rows, book.top_features)
    book.worked("partial-dependence", example)
    book.exercise(example.question, example.answer)

# %% [markdown]
# ## The leading features

# %%
dependence = ihml.partial_dependence(book.explainers, book.top_features, **book.options("effects"))
local_effects = ihml.ale(book.explainers, book.top_features)
book.say(dependence.summary())
book.figure(
    "partial-dependence",
    dependence.plot(beside=local_effects),
    dependence,
    "Partial dependence, with ALE shifted to the same level. Ticks along the bottom mark the deciles of "
    "the data. Where the two curves part among the ticks, trust ALE; far beyond them, trust neither.",
)
book.export("ale", local_effects)
book.show_parting(dependence, local_effects)

# %% [markdown]
# ## Flatness as importance
#
# A flat curve means that the feature does not move the average prediction. So the spread of each curve
# ranks the features too, and it does so without the target {cite:p}`greenwell2018`. *Spread* is the
# standard deviation of the curve’s points, or a quarter of their range for a categorical feature. Every
# point counts alike, so a feature can rank high by its effect at values that few rows have.

# %%
spread = ihml.pd_importance(book.explainers, **book.options("effects"))
book.say(spread.summary())
book.figure("pd-importance", spread.plot(top=12), spread, "The spread of each feature’s partial dependence.")

# %% [markdown]
# ## How far to trust it
#
# A curve is least reliable where the decile ticks are far apart, since few rows lie there. It is also an
# average: a feature that raises some predictions and lowers others can look flat. And it shows how the
# *model* responds, which need not be what would happen if the feature were changed in the world.

# %% tags=["setup"]
book.show_making(dependence)
book.show_flags("partial-dependence")
