# %% [markdown]
# # Permutation importance
#
# :::{container} lede
# Which features does the model need in order to predict well?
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

# %% tags=["setup"]
if not book.has_target:
    book.end_chapter("This method measures errors, so it needs the target, and no target column was given.")

# %% [markdown] tags=["documentation", "review"]
# Shuffle one feature’s values among the rows and score the model again. The feature keeps its distribution
# but loses its tie to the target, so the rise in error shows how much the model relied on it
# {cite:p}`breiman2001,fisher2019`.

# %% [markdown] tags=["teaching"]
# ## The concept
#
# To learn what a feature is worth, take it away and see what breaks. We cannot delete a column, since the
# model expects it. We can make it useless, by shuffling its values among the rows. The column keeps its
# distribution and loses its tie to the target. If the error jumps, the model relied on the feature; if the
# error stays put, it did not {cite:p}`breiman2001,fisher2019`.
#
# With a loss $L$, and $X^{(j)}$ for the table in which feature $j$ is shuffled, the importance is
#
# $$I_j = L(y, f(X^{(j)})) - L(y, f(X))$$
#
# or the ratio of the two losses. The model is never refitted.
#
# :::{admonition} Permutation importance
# :class: algorithm
#
# 1. Score the model on the table as it is.
# 2. Shuffle one feature, predict, and score again.
# 3. Compare the two scores.
# 4. Repeat with fresh shuffles and average; then go on to the next feature.
# :::

# %% [markdown] tags=["teaching"]
# ## By hand

# %% tags=["teaching"]
with book.if_applicable():
    example = ihml.worked_example(book.ex, "permutation", book.example_rows, book.top_features)
    book.worked("permutation", example)
    book.exercise(example.question, example.answer)

# %% [markdown]
# ## Single features

# %%
if book.has_target:
    options = book.options("permutation", without="groups")
    importance = ihml.permutation_importance(book.held_out, **options)
    book.show_shuffled_table()
    book.say(importance.summary())
    book.figure(
        "permutation",
        importance.plot(top=15),
        importance,
        f"Permutation importance on {book.held_out_name}. Lines are 95% intervals. A bar below zero "
        "means that shuffling helped.",
    )
if book.has_target and book.held_out is book.tests:
    in_training = ihml.permutation_importance(book.explainers, **options)
    book.figure(
        "permutation-training",
        in_training.plot(top=10),
        in_training,
        "The same on the training data, as in the Summary. A feature that matters here but not on the test "
        "data has been overfitted, or there it varies too little or lies beyond the training range.",
    )

# %% [markdown]
# ## Related features, shuffled together
#
# When two features carry the same information, shuffling one leaves the other to stand in, and both can
# look less important than they are. Shuffling them as one group shows what that information is worth.

# %%
if book.has_target:
    with book.if_applicable():
        correlation = ihml.correlation(book.ex)
        book.figure(
            "dendrogram",
            correlation.plot(kind="dendrogram", top=36),
            correlation,
            "Features joined by how strongly they are associated. Those that join early form a group.",
        )
        groups = book.settings.methods.permutation.groups or correlation.groups
        if groups:
            grouped = ihml.permutation_importance(book.held_out, groups=groups, **options)
            book.say(grouped.summary())
            book.figure("permutation-groups", grouped.plot(top=10), grouped, "Importance by group.")
        else:
            book.say("No features are related closely enough to form a group.")

# %% [markdown]
# ## How far to trust it
#
# Importance is a property of this model, not of the feature: another model might do as well without it. It
# says nothing about the direction of an effect. Shuffling also creates rows that could not occur, and part
# of the rise in error may come from the model’s guesses about those.

# %% tags=["setup"]
if book.has_target:
    book.show_making(importance)
book.show_flags("permutation")
