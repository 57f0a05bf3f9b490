# %% [markdown]
# # Shapley values
#
# :::{container} lede
# How much does each feature contribute to one prediction?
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
# Shapley values split the gap between one row’s prediction and the average prediction among the features
# {cite:p}`strumbelj2014,lundberg2017`. A feature’s share is the change that its value brings, averaged over
# every order in which the features could be revealed. The shares add up to the gap exactly. Features not
# yet revealed take their values from the *background*: the rows of the table, or a sample of them.

# %% [markdown] tags=["teaching"]
# ## The concept
#
# One row’s prediction differs from the average prediction. How much of that gap is due to each feature? We
# could reveal the row’s values one at a time and credit each with the change that it brings. But where
# features interact, the credit depends on the order. Shapley’s answer, from the theory of games, is to
# average over all orders {cite:p}`strumbelj2014`.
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
#
# :::{admonition} Shapley values by sampling
# :class: algorithm
#
# 1. Draw a background row and a random order of the features.
# 2. Starting from the background row, switch the features to the explained row’s values in that order.
# 3. Credit each feature with the change in prediction at its switch.
# 4. Repeat, and average each feature’s credits.
# :::
#
# KernelSHAP reaches the same values by another road {cite:p}`lundberg2017`. It draws sets $S$ and regresses
# $v(S)$ on which features are in them, with a weight that is greatest for very small and very large sets:
#
# $$\pi(S) = \frac{p - 1}{\binom{p}{|S|} \, |S| \, (p - |S|)}$$

# %% [markdown] tags=["teaching"]
# ## By hand

# %% tags=["teaching"]
with book.if_applicable():
    example = ihml.worked_example(book.ex, "shapley", book.example_rows, book.top_features)
    book.worked("shapley", example)
    book.exercise(example.question, example.answer)

# %%
for case in book.cases:
    book.heading(case.title)
    shares = ihml.shapley(case.explainers, [case.row], **book.options("shapley"))
    book.say(shares.summary())
    book.show_scale(shares)
    book.figure(
        f"shapley-{case.row}",
        shares.plot(kind="waterfall"),
        shares.table,
        f"From the average prediction to that for {case.name}, feature by feature.",
    )
    book.disclose(f"shapley-{case.row}", shares)

# %% [markdown]
# ## Across the table
#
# With the values of many rows side by side, a local method becomes a global one.

# %%
many = ihml.shapley(book.explainers, sample="auto", **book.options("shapley"))
book.say(many.summary())
book.figure(
    "shapley-importance",
    many.plot(kind="bar", top=12),
    many.importance,
    "The mean size of each feature’s contribution, whatever its sign.",
)
book.figure(
    "shapley-beeswarm",
    many.plot(kind="beeswarm", top=10),
    many,
    "Each dot is one row’s contribution, coloured by that row’s value of the feature.",
)
book.figure(
    "shapley-dependence",
    many.plot(kind="dependence", feature=book.top_features[:2], color="auto"),
    many,
    "Contribution against value. Dots at one value spread vertically where the feature interacts.",
)

# %% [markdown]
# ## How far to trust it
#
# A contribution is always *compared with the background*: against other rows, the same prediction would
# have other contributions. It is not the change that would follow from altering the feature. An interaction
# is shared equally among the features in it, and a feature that the model ignores gets nothing, even if a
# related one stands in for it.

# %% tags=["setup"]
book.show_making(many)
book.show_flags("shapley")
