# %% [markdown]
# # Break Down

# %% [markdown] tags=["lede"]
# Step by step, how does the average prediction become this one?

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
# Break Down fixes one row’s values in turn, and records how the mean prediction moves
# ([Staniak and Biecek 2018](references.bib#staniak2018)). Where features interact, the order changes the
# steps, and Shapley values are fairer.

# %% [markdown] tags=["teaching"]
# ## The concept
#
# Shapley values average over every order of the features, which is fair but hard to narrate. Break Down
# picks one telling order and reports it as a story ([Staniak and Biecek 2018](references.bib#staniak2018)).
# With $v(S)$ for the mean prediction when the features in $S$ are fixed at the row’s values, the feature
# fixed at step $t$ contributes
#
# $$c_t = v(S_t) - v(S_{t-1})$$
#
# The steps lead from the average prediction, with nothing fixed, to the row’s own.

# %% [markdown] tags=["teaching", "algorithm"]
# **Break Down, going up**
#
# 1. Start with no feature fixed.
# 2. Try fixing each free feature in turn, and note the mean prediction.
# 3. Keep the one that takes the mean farthest from the average prediction. Its contribution is the change.
# 4. Repeat until every feature is fixed.

# %% [markdown] tags=["teaching"]
# Going *down* starts with every feature fixed, and at each step releases the one that keeps the mean
# closest to the row’s prediction. If effects simply add up, both directions give the same contributions,
# and those are the Shapley values.

# %% [markdown] tags=["teaching"]
# ## By hand
#
# We follow the first three steps for the first explained row and the first model, on 100 rows. The library
# has found the order. We fix each feature in turn at the row’s value, and watch the mean.

# %% tags=["teaching"]
case = book.cases[0]
ex, rows, actual, feature, values = ihml.worked_example(
    case.explainers[0], book.top_features
)
few, own = rows[:100], ex.X.iloc[[case.row] * 100].reset_index(drop=True)


def mean_with(fixed):
    return ex.predict(few.assign(**own[fixed]), scale=book.scale).mean()


library = ihml.break_down(ex.against(few), [case.row], direction="up", scale=book.scale)
steps = library.table[:3].rename(columns={"contribution": "library"})
order = list(steps["feature"])
means = pd.Series([mean_with(order[:count]) for count in range(len(order) + 1)])

# %% tags=["teaching", "setup"]
book.table(
    "worked-break-down",
    steps.assign(mean=means[1:].array, by_hand=means.diff()[1:].round(9).array),
    f"Steps in the {library.subject.quantity} from {ex.name}, for {case.name}. With "
    f"nothing fixed, the mean of these rows is {library.subject.amount(means[0])}.",
    {
        "feature": "Fixed next",
        "value": "Value",
        "mean": "Mean",
        "by_hand": "Step, by hand",
        "library": "By the library",
    },
    unit=library.subject.unit,
)

# %%
brief = book.additive and not book.teaching
if brief:
    book.say(
        "Here the features’ effects simply add up on the model’s own scale, so every "
        "order gives the Shapley values."
    )
for place, case in enumerate(book.cases):
    explainers = case.explainers if book.teaching else case.explainers[:1]
    for way in ("up", "down"):
        steps = ihml.break_down(explainers, [case.row], way, book.scale)
        name = f"break-down-{way}-{case.key}"
        book.export(name, steps)
        if book.teaching or (place == 0 and way == "up" and not brief):
            if way == "up":
                book.heading(case.title)
                book.say(steps.summary())
                if book.explainers[1:] and not book.teaching:
                    book.aside(f"The steps are those of {book.ex.name}.")
                book.aside(steps.scale_note())
            caption = (
                f"Break Down of {case.name} in {listed(steps.table['model'].unique())}, "
                f"going {way}. The features stand in the order of the steps."
            )
            book.figure(name, steps.plot(), steps, caption)

# %% [markdown] tags=["teaching"]
# ## Exercises

# %% [markdown] tags=["teaching", "exercise"]
# **Exercise: read the figure**
#
# In the first figure, is the first step also the longest? If it is not, how can a later step be longer than
# the one that was chosen as the best?

# %% tags=["teaching", "answer"]
path = (
    ihml.break_down(ex, [book.cases[0].row], direction="up", scale=book.scale)
    .table["contribution"]
    .abs()
)
book.say(
    f"The longest is step {path.argmax() + 1}. The first step is the best with "
    "nothing fixed. A later one is measured with other features fixed, and so "
    "collects its interactions with them."
)

# %% [markdown] tags=["teaching", "exercise"]
# **Exercise: change the code**
#
# Fix the same features in the opposite order. What does the feature that came first contribute now?

# %% tags=["teaching", "answer"]
late, amount = mean_with(order) - mean_with(order[1:]), library.subject.amount
book.say(
    f"Coming last of these, {ex.labels.name(order[0])} contributes "
    f"{amount(late, signed=True)}, against {amount(means[1] - means[0], signed=True)} "
    "when it came first. Any gap is an interaction."
)

# %% [markdown] tags=["teaching"]
# ## How far to trust it
#
# Each contribution holds only *given the steps before it*. A feature that comes late collects the
# interactions with all earlier ones, and can look larger than a feature that matters more. Up and down
# often choose nearly the same order, so their agreement proves little. A better test is to compare with the
# Shapley values, which average over every order: where the two differ, the feature interacts, and the
# Shapley value is the fairer figure.

# %% tags=["setup"]
if not brief and not steps.exact:
    book.aside(steps.sampling_note())
book.flags("break-down")
