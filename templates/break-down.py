# %% [markdown]
# # Break Down
#
# :::{container} lede
# Step by step, how does the average prediction become this one?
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
# Break Down fixes the features at one row’s values, one after another, and records how the mean prediction
# moves {cite:p}`staniak2018`. Going *up*, each step fixes the feature that takes the mean farthest from the
# average. Going *down*, it starts from the row and releases the feature that matters least. Where the two
# directions disagree, features interact.

# %% [markdown] tags=["teaching"]
# ## The concept
#
# Shapley values average over every order of the features, which is fair but hard to narrate. Break Down
# picks one telling order and reports it as a story {cite:p}`staniak2018`. With $v(S)$ for the mean
# prediction when the features in $S$ are fixed at the row’s values, the feature fixed at step $t$
# contributes
#
# $$c_t = v(S_t) - v(S_{t-1})$$
#
# The steps lead from the average prediction, with nothing fixed, to the row’s own.
#
# :::{admonition} Break Down, going up
# :class: algorithm
#
# 1. Start with no feature fixed.
# 2. Try fixing each free feature in turn, and note the mean prediction.
# 3. Keep the one that takes the mean farthest from the average prediction. Its contribution is the change.
# 4. Repeat until every feature is fixed.
# :::
#
# Going *down* starts with every feature fixed, and at each step releases the one that keeps the mean
# closest to the row’s prediction. If effects simply add up, both directions give the same contributions,
# and those are the Shapley values.

# %% [markdown] tags=["teaching"]
# ## By hand

# %% tags=["teaching"]
with book.if_applicable():
    example = ihml.worked_example(book.ex, "break_down", book.example_rows, book.top_features)
    book.worked("break-down", example)
    book.exercise(example.question, example.answer)

# %%
for case in book.cases:
    book.heading(case.title)
    up = ihml.break_down(case.explainers, [case.row], direction="up")
    down = ihml.break_down(case.explainers, [case.row], direction="down")
    book.say(up.summary())
    book.show_scale(up)
    book.figure(f"break-down-up-{case.row}", up.plot(), up.table, f"Break Down of {case.name}, going up.")
    if not book.alike(up, down):
        book.figure(f"break-down-down-{case.row}", down.plot(), down.table, "The same row, going down.")
    else:
        book.say("Going down gives the same contributions, to within 3% of the largest.")
        book.export(f"break-down-down-{case.row}", down.table)
    book.disclose(f"break-down-up-{case.row}", up)
    book.disclose(f"break-down-down-{case.row}", down)

# %% [markdown]
# ## How far to trust it
#
# Each contribution holds only *given the steps before it*. A feature that comes late collects the
# interactions with all earlier ones, and can look larger than a feature that matters more. Up and down
# often choose nearly the same order, so their agreement proves little. A better test is to compare with the
# Shapley values, which average over every order: where the two differ, the feature interacts, and the
# Shapley value is the fairer figure.

# %% tags=["setup"]
book.show_making(up)
book.show_flags("break-down")
