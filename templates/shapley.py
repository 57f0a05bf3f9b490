# %% [markdown]
# # Shapley values

# %% [markdown] tags=["lede"]
# How much does each feature contribute to one prediction?

# %% tags=["parameters"]
config = "../report.yml"
model = None
data = None
target = None
settings = {}

# %%
import numpy as np
import pandas as pd

import ihml
from ihml.text import listed

book = ihml.open_book(config, model=model, data=data, target=target, settings=settings)

# %% [markdown] tags=["documentation", "review"]
# Shapley values split the gap between one prediction and the average among the features
# ([Lundberg and Lee 2017](references.bib#lundberg2017)). They do not say what altering a feature would do,
# and a feature that the model ignores gets nothing, even if a related one stands in for it.

# %% [markdown] tags=["teaching"]
# ## The concept
#
# One row’s prediction differs from the average prediction. How much of that gap is due to each feature? We
# could reveal the row’s values one at a time and credit each with the change that it brings. But where
# features interact, the credit depends on the order. Shapley’s answer, from the theory of games, is to
# average over all orders ([Štrumbelj and Kononenko 2014](references.bib#strumbelj2014)).
#
# Let $v(S)$ be the mean prediction when the features in a set $S$ are fixed at the row’s values and the
# others come from the *background*: the rows of the table, or a sample of them. With $p$ features, feature
# $j$ receives
#
# $$\phi_j = \sum_{S \not\ni j} \frac{|S|! \, (p - |S| - 1)!}{p!} \, (v(S \cup \{j\}) - v(S))$$
#
# These values add up to the gap exactly, and a feature that the model ignores gets zero. The sum has
# $2^{p-1}$ terms. For trees, linear models and weighted sums of them, the model’s structure is a short cut
# to the exact result. For other models with many features it must be estimated:

# %% [markdown] tags=["teaching", "algorithm"]
# **Shapley values by sampling**
#
# 1. Draw a background row and a random order of the features.
# 2. Starting from the background row, switch the features to the explained row’s values in that order.
# 3. Credit each feature with the change in prediction at its switch.
# 4. Repeat, and average each feature’s credits.

# %% [markdown] tags=["teaching"]
# KernelSHAP reaches the same values by another road ([Lundberg and Lee 2017](references.bib#lundberg2017)).
# It draws sets $S$ and regresses $v(S)$ on which features are in them, with a weight that is greatest for
# very small and very large sets:
#
# $$\pi(S) = \frac{p - 1}{\binom{p}{|S|} \, |S| \, (p - |S|)}$$

# %% [markdown] tags=["teaching"]
# ## By hand
#
# We estimate one feature’s value for the first explained row and the first model. Each of 500 draws has a
# background row and a random order of all the features. Those that come before ours are switched to the
# explained row’s values; then ours is switched too.

# %% tags=["teaching"]
case = book.cases[0]
ex, rows, actual, feature, values = ihml.worked_example(
    case.explainers[0], book.top_features
)
own = ex.X.iloc[[case.row] * len(rows)].reset_index(drop=True)


def gains_of(name, turn):
    """In each draw, features take their turns from the lowest number up."""
    before = rows.mask(turn.lt(turn[name], axis=0), own)
    after = before.assign(**{name: own[name]})
    return pd.Series(
        ex.predict(after, scale=book.scale) - ex.predict(before, scale=book.scale)
    )


turn = pd.DataFrame(np.random.default_rng(0).random(rows.shape), columns=rows.columns)
gains = gains_of(feature, turn)
library = ihml.shapley(ex, [case.row], scale=book.scale, **book.options("shapley"))
line = library.table.query("feature == @feature").rename(
    columns={"contribution": "library"}
)

# %% tags=["teaching", "setup"]
book.table(
    "worked-shapley",
    line.assign(by_hand=gains.mean(), error=round(gains.sem(), 9)),
    f"A contribution to the {library.subject.quantity} from {ex.name}, for "
    f"{case.name}. An estimate is usually within two standard errors of the exact "
    "value.",
    {
        "feature": "Feature",
        "value": "Value",
        "by_hand": "By hand",
        "error": "Standard error",
        "library": "By the library",
    },
    unit=library.subject.unit,
)

# %%
for case in book.cases:
    shares = ihml.shapley(case.explainers, [case.row], **book.options("shapley"))
    book.export(f"shapley-{case.key}", shares)
    if book.teaching:
        book.heading(case.title)
        book.say(shares.summary())
        book.aside(shares.scale_note())
        book.figure(
            f"shapley-{case.key}",
            shares.plot(kind="waterfall"),
            shares,
            "From the average prediction to that of "
            f"{listed(shares.table['model'].unique())} for {case.name}, feature by "
            "feature.",
        )

# %% [markdown] tags=["teaching"]
# ## Across the table
#
# With the values of many rows side by side, a local method becomes a global one.

# %%
many = ihml.shapley(book.explainers, sample="auto", **book.options("shapley"))
book.say(many.summary())
book.aside(many.scale_note())
book.export("shapley-importance", many)
if book.teaching:
    book.figure(
        "shapley-importance",
        many.plot(kind="bar", top=12),
        many,
        "The mean size of each feature’s contribution, whatever its sign.",
    )
book.figure(
    "shapley-beeswarm",
    many.plot(kind="beeswarm", top=10),
    many.details("beeswarm"),
    f"Each dot is one {book.ex.labels.noun}’s contribution, coloured by its value of "
    "the feature. The order is that of the mean size of the contributions in all "
    "panels, and so may differ from the book’s.",
)
along = many.details("dependence", book.top_features[:2])
book.export("shapley-dependence", along)
# In an additive model, the dots would only retrace the features’ curves.
if book.teaching or not book.additive:
    color = "auto"
    if book.has_exact_pairs:
        color = ihml.shapley_interactions(book.ex, sample=100)
    book.figure(
        "shapley-dependence",
        many.plot(kind="dependence", feature=book.top_features[:2], color=color),
        along,
        "Contribution against value. Dots at one value spread vertically where the "
        "feature interacts.",
    )

# %% [markdown] tags=["teaching"]
# ## Exercises

# %% [markdown] tags=["teaching", "exercise"]
# **Exercise: read the figure**
#
# In the first waterfall, how far is the prediction from the average, and how much of that gap does the
# longest bar cover?

# %% tags=["teaching", "answer"]
amounts, amount = (
    library.table.set_index("feature")["contribution"],
    library.subject.amount,
)
longest = amounts.abs().idxmax()
book.say(
    f"The gap is {amount(amounts.sum(), signed=True)}, the sum of all the bars. The "
    f"longest, {ex.labels.name(longest)}, is {amount(amounts[longest], signed=True)}."
)

# %% [markdown] tags=["teaching", "exercise"]
# **Exercise: change the code**
#
# Change `turn` so that our feature always comes first, and then so that it always comes last. Why do the two
# means differ, if they do?

# %% tags=["teaching", "answer"]
first, last = (
    gains_of(feature, turn.assign(**{feature: place})).mean() for place in (-1, 2)
)
book.say(
    f"Coming first it gains {amount(first, signed=True)}, and coming last "
    f"{amount(last, signed=True)}. Any gap is an interaction with the row’s other "
    "values. The Shapley value averages over all places."
)

# %% [markdown] tags=["teaching"]
# ## How far to trust it
#
# A contribution is always *compared with the background*: against other rows, the same prediction would
# have other contributions. It is not the change that would follow from altering the feature. An interaction
# is shared equally among the features in it, and a feature that the model ignores gets nothing, even if a
# related one stands in for it.

# %% tags=["setup"]
book.aside(many.sampling_note())
book.flags("shapley")
