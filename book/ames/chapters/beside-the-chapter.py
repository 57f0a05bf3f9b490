# %% [markdown]
# # Beside the chapter

# %% [markdown] tags=["lede"]
# How close do we come to the published numbers, and what could the chapter not afford?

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
import numpy as np
import pandas as pd

stack, xgboost = book.explainers
HIGH, LOW, LARGE = 1824, 138, 1316

# %% [markdown]
# ## H on every row
#
# The chapter waited two hours for its H statistics, and even so its software evaluated them at only 30
# sampled houses. Here they are exact, on all 2,199. To see what a small sample costs, we also compute H
# within 20 random sets of 30 houses.

# %%
overall = ihml.h_statistic(stack)
book.figure("ames-h", overall.plot(top=80, measure="h"), overall, "H of all 80 features of the stack.")

exact = overall.table.set_index("feature")["h"].nlargest(8)
random = np.random.default_rng(0)
draws = pd.concat(
    [
        ihml.h_statistic(stack, rows=random.choice(2199, 30, replace=False)).table.set_index("feature")["h"]
        for _ in range(20)
    ],
    axis=1,
    ignore_index=True,
)
spread = draws.loc[exact.index]

ax = ihml.new_axes(height=2.8)
ax.plot(spread.to_numpy().ravel(), spread.index.repeat(20), "|", markersize=9, alpha=0.5, label="30 houses")
ax.plot(exact, exact.index, "o", label="All 2,199 houses")
ax.set(xlabel="H", xlim=(0, None), ylim=(7.6, -0.6))
ax.legend(loc="lower right")
book.figure(
    "ames-h-spread",
    ax,
    spread.T.describe().T.assign(exact=exact).reset_index(),
    "H on all houses, beside 20 estimates from 30 houses each.",
)
winners = draws.idxmax()
book.say(
    f"On all houses, {exact.index[0]} leads with H = {exact.iloc[0]:.3f}. Its 30-house estimates run from "
    f"{spread.iloc[0].min():.3f} to {spread.iloc[0].max():.3f}, and {winners.nunique()} different features "
    f"come first in one sample or another. A sample of this size cannot settle which feature interacts most."
)

# %% [markdown]
# The chapter went on to the partners of `First_Flr_SF`, which led in its sample.

# %%
partners = ihml.h_pairwise(stack, "First_Flr_SF")
book.table(
    "ames-h-pairs",
    partners.table.nlargest(10, "strength"),
    "The ten strongest partners of First_Flr_SF in the stack.",
    {"feature_2": "Partner", "h": "H", "strength": "Strength ($)"},
)

# %% [markdown]
# ## The chapter’s tuned LIME
#
# The chapter improves LIME’s fit by switching to Euclidean distance with a kernel width of 0.75, and to
# selection by the lasso. Among 80 features that kernel is so narrow that nearly all the weight falls on the
# house itself. Compare the R² below with the number of rows that it effectively rests on.

# %%
usual = pd.concat([ihml.lime(stack, [row], **book.options("lime")).fit for row in (HIGH, LOW)])
second = {"n_bins": 10, "distance": "euclidean", "kernel_width": 0.75, "selection": "lasso_path"}
narrow = ihml.lime(stack, [HIGH, LOW], **second, stability=None)
book.figure("ames-lime", narrow.plot(), narrow.table, "LIME with the chapter’s second set of options.")
book.table(
    "ames-lime-fits",
    pd.concat([usual.assign(options="Gower"), narrow.fit.assign(options="Euclidean, width 0.75")]),
    "The fit of both sets of options.",
    {"options": "Options", "row": "Row", "r2": "R²", "effective_size": "Effective rows"},
)

# %% [markdown]
# ## Shapley values by sampling
#
# The chapter estimates Shapley values from 1,000 random draws. Since we have the exact values, we can see
# how well that works.

# %%
sampled = ihml.shapley(stack, [HIGH, LOW], method="sampling", n_samples=1000)
truth = pd.concat([ihml.shapley(stack, [row]).table for row in (HIGH, LOW)], ignore_index=True)
book.figure("ames-shapley-sampled", sampled.plot(), sampled.table, "Shapley values from 1,000 draws.")
miss = (sampled.table["contribution"] - truth["contribution"]).abs().max()
book.say(f"The largest gap between an estimate and its exact value is ${miss:,.0f}.")

# %% [markdown]
# ## XGBoost’s own contributions
#
# XGBoost can report contributions by itself. They average over the training rows that reach each node of a
# tree, not over a background, so they are a related quantity and not the same one. We draw them for
# a seeded sample of 600 houses.

# %%
own = ihml.shapley(xgboost, method="tree_path", sample=600)
book.figure(
    "ames-tree-path",
    own.plot(kind="beeswarm", top=12),
    own.details("beeswarm"),
    "XGBoost’s own contributions.",
)
book.figure("ames-tree-path-size", own.plot(kind="bar", top=12), own, "Their mean size.")
book.figure(
    "ames-tree-path-dependence",
    own.plot(kind="dependence", feature=["Gr_Liv_Area", "Overall_Qual"]),
    own.details("dependence", ["Gr_Liv_Area", "Overall_Qual"]),
    "Contribution against value, for living area and overall quality.",
)

# %% [markdown]
# ## The Break Down table
#
# This table took the chapter six hours.

# %%
steps = ihml.break_down(stack, [LARGE], direction="up")
book.table(
    "ames-break-down",
    steps,
    "The first steps of the stack’s Break Down of row 1316.",
    {
        "feature": "Fixed next",
        "value": "Value",
        "contribution": "Contribution",
        "cumulative": "Mean prediction",
    },
    unit="$",
    most=9,
)

# %% [markdown]
# ## The published numbers beside ours


# %% tags=["setup"]
def dollars(amount):
    return f"${amount:,.0f}"


def first(table, column, count):
    return ", ".join(table.nlargest(count, column)["feature"])


curve = ihml.partial_dependence(stack, "Gr_Liv_Area", spacing="even").table.head(6)
published_curve = [158_858, 159_567, 160_878, 165_897, 171_666, 180_505]
importance = ihml.permutation_importance(stack, **book.options("permutation")).table
pair = partners.table.set_index("feature_2")["h"]
lines = [
    ("Mean prediction", "$181,339", dollars(stack.predict().mean())),
    *(
        (f"PD at {point.value:,} sq ft", dollars(published), dollars(point.prediction))
        for point, published in zip(curve.itertuples(), published_curve, strict=True)
    ),
    ("Prediction for row 1824", "$663,136", dollars(stack.predict([HIGH])[0])),
    ("Prediction for row 138", "$47,245", dollars(stack.predict([LOW])[0])),
    (
        "Leading importances",
        "Gr_Liv_Area, Overall_Qual, Total_Bsmt_SF, Neighborhood",
        first(importance, "importance", 4),
    ),
    ("Largest H", "First_Flr_SF, 0.139", f"{exact.index[0]}, {exact.iloc[0]:.3f}"),
    ("H of First_Flr_SF with Overall_Qual", "0.144", f"{pair['Overall_Qual']:.3f}"),
    ("LIME’s R² for row 1824", "0.417", f"{usual['r2'].iloc[0]:.3f}"),
    (
        "Leading Shapley values of row 1824",
        "Gr_Liv_Area, Overall_Qual, Second_Flr_SF",
        first(truth.query("row == 1824"), "contribution", 3),
    ),
    (
        "First Break Down step of row 1316",
        "Gr_Liv_Area, $46,972",
        f"{steps.table['feature'].iloc[0]}, {dollars(steps.table['contribution'].iloc[0])}",
    ),
]
book.table(
    "ames-published",
    pd.DataFrame(lines, columns=["Quantity", "The chapter", "This book"]),
    "The chapter’s numbers for its H2O stack, beside those for our counterpart.",
)
gap = (curve["prediction"] / published_curve - 1).abs().max()
book.say(f"The six points of partial dependence agree to within {gap:.1%}.")

# %% [markdown]
# **Averages agree.** The mean prediction and the partial dependence are averages over all houses, and two
# good models of the same data give nearly the same ones.
#
# **Single houses differ more.** The dearest and the cheapest house lie where the data are thin, and there
# each model extrapolates in its own way. Their Shapley values, LIME fits and Break Down steps inherit that
# difference.
#
# **The fourth most important feature differs.** The chapter’s model leans on `Neighborhood`. Our trees see
# it only as an arbitrary code, and can place a house by its coordinates instead. That is a likely reason,
# which we have not tested.
#
# **H differs** because the models do, and because the chapter’s figure rests on 30 houses. Sampling alone
# does not account for it: our stack’s estimates for `First_Flr_SF`, in the figure above, all stay well
# below it.
