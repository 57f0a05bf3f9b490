# %% [markdown]
# # Beside the talk

# %% [markdown] tags=["lede"]
# Do the talk’s numbers come out again, and how firm are they?

# %% tags=["parameters"]
config = "../report.yml"
model = None
data = None
target = None
settings = {}

# %%
import ihml

book = ihml.open_book(config, model=model, data=data, target=target, settings=settings)

# %%
import warnings

import numpy as np
import pandas as pd
from sklearn.base import clone

lasso, xgboost = book.explainers
fitted = lasso.model.source.best_estimator_

# %% [markdown]
# ## Weight effects as the talk draws them
#
# The earlier chapter centres each term on its mean. The talk multiplies coefficient and value as they are,
# so its effects add up from the intercept and not from the average prediction.

# %%
uncentred = ihml.weight_effects(lasso, center=False)
book.figure(
    "bike-effects", uncentred.plot(kind="strips"), uncentred, "Uncentred weight effects of the Lasso."
)
day = ihml.weight_effects(lasso, [284], center=False)
book.figure("bike-effects-row", day.plot(kind="row"), day.table, "Uncentred weight effects for row 284.")

# %% [markdown]
# ## Related features

# %%
related = ihml.correlation(lasso)
book.figure(
    "bike-dendrogram",
    related.plot(kind="dendrogram"),
    related,
    "Features joined by how strongly they are associated. Those that join early form a group.",
)

# %% [markdown]
# ## KernelSHAP beside the exact values
#
# The talk estimates Shapley values by weighted regression. This book computes them exactly from each
# model’s structure, so the estimate can be checked.

# %%
estimated = ihml.shapley(xgboost, [284], method="kernel", n_samples=200).table
exact = ihml.shapley(xgboost, [284], method="exact").table
book.table(
    "bike-kernel",
    estimated.assign(exact=exact["contribution"]).sort_values("exact", key=abs, ascending=False),
    "XGBoost’s Shapley values for row 284.",
    {
        "feature": "Feature",
        "value": "Value",
        "exact": "Exact",
        "contribution": "KernelSHAP",
        "std_error": "Standard error",
    },
)

# %% [markdown]
# ## How firm are the coefficients?
#
# The talk’s Lasso stops at the solver’s default limit, before it has converged, and many of its terms carry
# the same information. To see what follows, we fit it again with nothing changed but the order of the
# columns.

# %%
terms = fitted[:-1].transform(lasso.X)
with warnings.catch_warnings(action="ignore"):
    reordered = clone(fitted[-1]).fit(terms[:, ::-1], lasso.y)
moved = np.abs(reordered.coef_[::-1] - fitted[-1].coef_)
random = np.random.default_rng(0)
hybrids = pd.DataFrame({name: random.permutation(column) for name, column in lasso.X.items()})


def shift(rows):
    terms = fitted[:-1].transform(rows)
    return np.abs(reordered.predict(terms[:, ::-1]) - fitted[-1].predict(terms)).mean()


book.say(
    f"With the {len(moved)} terms in reverse order, the coefficient of "
    f"{fitted[:-1].get_feature_names_out()[moved.argmax()]} moves by {moved.max():,.0f}, and "
    f"{(moved > 50).sum()} move by more than 50. So a single coefficient of this model should not be read "
    f"as a fact about bike rentals. On average, predictions move by {shift(lasso.X):.1f} rentals for real "
    f"days, and by {shift(hybrids):.1f} for hybrid days in which every feature comes from another day. The "
    "methods that ask about hybrid days inherit some of that doubt."
)

# %% [markdown]
# ## Do the models reason alike?

# %%
book.say(ihml.compare_scores(*book.tests).summary())
sizes = ihml.shapley(book.explainers, sample="auto").importance
sizes = sizes.pivot(index="feature", columns="model", values="importance").rename(book.ex.labels.name)
lead = (sizes["Lasso"] - sizes["XGBoost"]).sort_values()
book.say(
    f"By mean absolute Shapley value, both lean on {' and '.join(sizes.min(axis=1).nlargest(2).index)}. "
    f"The Lasso leans more on {' and '.join(lead.index[:-3:-1])}, and XGBoost more on "
    f"{' and '.join(lead.index[:2])}. Related features can tell much the same story, so models that predict "
    "equally well need not rely on the same ones."
)

# %% [markdown]
# ## The published numbers beside ours

# %%
PUBLISHED = {
    "weathersit_RAIN/SNOW/STORM": -1392.098957,
    "mnth_JUL": 983.547361,
    "mnth_JUL temp": -925.255563,
    "season_SUMMER temp": -833.410963,
    "season_WINTER": -645.437011,
    "mnth_APR temp": 554.073583,
    "mnth_JUN temp": -522.243657,
    "season_SUMMER": 508.974043,
    "season_WINTER mnth_MAR": 483.987658,
    "temp": 438.628918,
    "season_WINTER weathersit_GOOD": -413.142154,
    "holiday_NO HOLIDAY weathersit_GOOD": 380.804849,
    "mnth_JUN weathersit_GOOD": 375.611725,
    "season_WINTER temp": 373.476690,
    "weathersit_MISTY temp": 366.752970,
    "days_since_2011 yr": 348.500690,
    "mnth_MAR temp": 322.106230,
    "season_SPRING days_since_2011": 319.606243,
    "mnth_NOV weathersit_GOOD": -300.470775,
    "mnth_DEC workingday_NO WORKING DAY": -297.718280,
    "hum": -137.549606,
    "windspeed": -99.599452,
    "hum windspeed": -36.603826,
    "temp hum": 0.0,
    "temp windspeed": 0.0,
}
ours = pd.Series(fitted[-1].coef_, fitted[:-1].get_feature_names_out())[list(PUBLISHED)]
lines = [(term, f"{value:.6f}", f"{ours[term] + 0:.6f}") for term, value in PUBLISHED.items()]
book.table(
    "bike-published-coefficients",
    pd.DataFrame(lines, columns=["Term", "The talk", "This book"]),
    "Every Lasso coefficient that the slides print, under the slides’ names.",
)
book.say(f"The largest difference is {(ours - pd.Series(PUBLISHED)).abs().max():.7f}.")


def squared_error(ex):
    return f"{np.mean((ex.predict() - ex.y) ** 2):,.0f}"


def leading(ex):
    importance = ihml.permutation_importance(ex).table.nlargest(3, "importance")
    return ", ".join(importance["feature"])


expected = "days_since_2011 and temp are in the first three"
lines = [
    ("Lasso: mean squared error, training", "213,555", squared_error(lasso)),
    ("Lasso: mean squared error, test", "1,363,559", squared_error(book.tests[0])),
    ("XGBoost: mean squared error, training", "69,298", squared_error(xgboost)),
    ("XGBoost: mean squared error, test", "1,317,805", squared_error(book.tests[1])),
    ("Lasso: leading importances", expected, leading(lasso)),
    ("XGBoost: leading importances", expected, leading(xgboost)),
]
book.table(
    "bike-published",
    pd.DataFrame(lines, columns=["Quantity", "Published", "This book"]),
    "The published errors and rankings, beside ours.",
)

# %% [markdown]
# The coefficients and errors come out again because the recipe is the same down to its accidents: the order
# of the columns, the solver’s limit, and XGBoost’s older defaults (exact splits, and a starting value of
# 0.5). What differences remain are rounding.
#
# The importances depend on random shuffles, so only their order can be compared. The talk computes them on
# the training days. On the test days, XGBoost gives no importance to the days since 2011: every test day
# lies beyond its last split on that feature, so it treats them all alike.
