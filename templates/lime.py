# %% [markdown]
# # LIME

# %% [markdown] tags=["lede"]
# Near one row, which simple rule imitates the model?

# %% tags=["parameters"]
config = "../report.yml"
model = None
data = None
target = None
settings = {}

# %%
import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

import ihml
from ihml.text import listed, percent

book = ihml.open_book(config, model=model, data=data, target=target, settings=settings)

# %% [markdown] tags=["documentation", "review"]
# LIME invents rows around one case, and fits a small linear model to their predictions
# ([Ribeiro et al. 2016](references.bib#ribeiro2016)). A weight is the effect of sharing the case’s range or
# level (or, where it says so, of a rise by one standard deviation), and deserves belief only as far as that
# model fits.

# %% [markdown] tags=["teaching"]
# ## The concept
#
# A winding road is nearly straight if you look at a short enough stretch. LIME (local interpretable
# model-agnostic explanations) bets that a model is like that: near one row $x$, a small linear model $g$ can
# imitate it ([Ribeiro et al. 2016](references.bib#ribeiro2016)). It invents rows $z$, counts each by its
# closeness $w(z)$ to $x$, and chooses $g$ to minimise
#
# $$\sum_z w(z) \, (f(z) - g(z))^2$$
#
# The inputs of $g$ are not the features themselves, but whether each lies in the same bin or category as in
# $x$. So a coefficient of $g$ is the effect of *being like this row* in that feature, compared with being
# otherwise. LIME calls these coefficients its *weights*.

# %% [markdown] tags=["teaching", "algorithm"]
# **LIME**
#
# 1. Cut numeric features into bins, and draw new rows feature by feature from the table’s frequencies.
# 2. Code each feature 1 if it is in the same bin or category as the row to be explained, and 0 if not.
# 3. Measure each new row’s closeness to that row.
# 4. Ask the model for its predictions.
# 5. Select a few features, and fit a linear model on their codes, in which closer rows count for more.

# %% [markdown] tags=["teaching"]
# The number of bins, the distance, the width of the neighbourhood and the way of selecting features are all
# free choices, and they change the answer. Tuning them needs care: a very narrow neighbourhood holds so few
# rows that anything fits it. Every setting is therefore judged on one and the same fresh set of rows.

# %% [markdown] tags=["teaching"]
# ## By hand
#
# We explain the first model’s prediction for the first explained row. The library selects the features, and
# we do the other steps. Closeness here is the share of features in the row’s own bin or level.

# %% tags=["teaching"]
case = book.cases[0]
ex, bins = case.explainers[0], book.options("lime").get("n_bins") or 4
random, shares = np.random.default_rng(0), np.linspace(0, 1, bins + 1)


def draw(column, count=2000):
    """New values of a feature, and whether each is in the row’s bin or level."""
    drawn, own = (
        column.sample(count, replace=True, random_state=random, ignore_index=True),
        column[case.row],
    )
    if column.dtype.kind not in "iuf" or column.nunique() <= bins or pd.isna(own):
        return drawn, drawn.isna() if pd.isna(own) else drawn.isin([own])
    edges = column.quantile(shares).to_numpy(dtype=float)
    spread = pd.Series(
        np.interp(random.random(count), shares, edges)
    )  # evenly within each bin
    spread = (
        (spread if column.dtype.kind == "f" else spread.round())
        .astype(column.dtype)
        .mask(drawn.isna())
    )
    cell = np.searchsorted(edges[1:-1], spread.astype(float))
    return spread, (cell == np.searchsorted(edges[1:-1], own)) & drawn.notna()


draws = {name: draw(ex.X[name]) for name in ex.features}
neighbours = (
    ex.X.iloc[[case.row] * 2000]
    .reset_index(drop=True)
    .assign(**{name: draws[name][0] for name in draws})
)
same = pd.DataFrame({name: draws[name][1] for name in draws}, dtype=float)
neighbours = pd.concat([ex.X.iloc[[case.row]], neighbours[1:]])  # the row is the first
same.iloc[0] = 1
predictions, closeness = ex.predict(neighbours), same.mean(axis=1)

library = ihml.lime(ex, [case.row], n_bins=bins).table.rename(
    columns={"weight": "library"}
)
selected = same[list(library["feature"]) or list(same)]
local = LinearRegression().fit(selected, predictions, sample_weight=closeness)

# %% tags=["teaching", "setup"]
book.table(
    "worked-lime",
    library.assign(by_hand=local.coef_[: len(library)])[:5],
    f"The leading weights on the {ex.subject.quantity} from {ex.name}, for "
    f"{case.name}. The library draws other neighbours and measures closeness more "
    "finely, so its weights differ a little.",
    {"condition": "Condition", "by_hand": "By hand", "library": "By the library"},
    unit=ex.subject.unit,
)

# %%
fits, tried, brief = [], [], book.additive and not book.teaching
if brief:
    book.say(
        "Here the features’ effects add up on the model’s own scale, so no imitation is needed."
    )
for place, case in enumerate(book.cases):
    asked = {"rows": [case.row], **book.options("lime")}
    usual, tuned = (
        ihml.lime(case.explainers, tune=tune, **asked) for tune in (False, True)
    )
    fits.append((usual, tuned))
    ways = {
        "lime": (usual, ""),
        "lime-tuned": (tuned, ", with the settings that do best on fresh rows"),
    }
    if not (usual.sound or tuned.sound) and book.ex.model.link != "identity":
        unbinned = ihml.lime(case.explainers, **asked | {"n_bins": None})
        ways["lime-unbinned"] = (unbinned, ", without bins")
    for name, label in {
        "lime": "Usual",
        "lime-tuned": "Tuned",
        "lime-unbinned": "Without bins",
    }.items():
        if name in ways and (name == "lime" or not usual.sound):
            tried.append(ways[name][0].fit.assign(case=case.name, settings=label))
    for name, (fit, _) in ways.items():
        book.export(f"{name}-{case.key}", fit)
    if not book.teaching:
        if brief or place:
            continue
        best = next((name for name in ways if ways[name][0].sound), "lime")
        ways = {best: ways[best]}
    book.heading(case.title)
    book.say(next(iter(ways.values()))[0].summary())
    for name, (fit, how) in ways.items():
        caption = (
            f"LIME’s weights in {listed(fit.fit['model'].unique())} for {case.name}, the largest "
            f"first{how}."
        )
        book.figure(f"{name}-{case.key}", fit.plot(), fit, caption)

# %% [markdown] tags=["teaching"]
# ## Exercises

# %% [markdown] tags=["teaching", "exercise"]
# **Exercise: read the figure**
#
# The first figure gives, above its bars, what the local model and the real model predict for the row. How
# far apart are they, and what does that say about adding up LIME’s weights?

# %% tags=["teaching", "answer"]
fit = fits[0][0].fit.iloc[0]
book.say(
    f"They are {ex.subject.distance(abs(fit['local_prediction'] - fit['prediction']))} "
    "apart. The local model is fitted to the whole neighbourhood and need not pass "
    "through the row, so its weights do not add up to the prediction."
)

# %% [markdown] tags=["teaching", "exercise"]
# **Exercise: change the code**
#
# Make the neighbourhood narrower, by raising `closeness` to the 20th power. What happens to the R², and to
# the number of neighbours that count?

# %% tags=["teaching", "answer"]
for power in (1, 20):
    weights = closeness**power
    r2 = (
        LinearRegression()
        .fit(selected, predictions, weights)
        .score(selected, predictions, weights)
    )
    book.say(
        f"At the power {power}, R² is {r2:.2f}, on the worth of "
        f"{weights.sum() ** 2 / (weights**2).sum():,.0f} neighbours."
    )
book.say("The fewer neighbours count, the less an R² says, however high it is.")

# %% [markdown] tags=["teaching"]
# ## How far to trust it
#
# An R² near 1 means that the small model imitates the real one well around the row. Below 0.5 its weights
# are a rough sketch, and below 0.25 they should not be quoted. Each setting draws rows of its own, so
# tuning compares them by *fresh R²*, on one new set of rows, which is a harder test: those limits are for
# the plain R². *Stability* is the share of the weight that is on features which other draws select too. The
# invented rows ignore how features go together, and the weights do not add up to the prediction.
#
# The table’s settings are the number of bins into which numbers are cut, and the measure of distance: Gower’s
# averages the features’ gaps, and the Euclidean is a straight line. A number after it is the width of the
# neighbourhood. *Effective rows* is how many rows of equal closeness the invented ones are worth.

# %% tags=["setup"]
tables = []
for usual, tuned in fits:
    for result, prefix, score in (
        (usual, "", "untuned_score"),
        (tuned, "Tuned: ", "score"),
    ):
        named = [
            f"{prefix}{'no' if pd.isna(fit.n_bins) else fit.n_bins} bins, "
            f"{fit.distance.capitalize()}"
            + (f" {fit.kernel_width:.2g}" if fit.kernel_width > 0 else "")
            for fit in result.fit.itertuples()
        ]
        row = result.fit["row"].map(result.subject.labels.row)
        tables.append(
            result.fit.assign(case=row, settings=named, score=tuned.fit[score])
        )
columns = {"case": "Row", "settings": "Settings", "r2": "R²", "score": "Fresh R²"}
columns |= {"stability": "Stability", "effective_size": "Effective rows"}
caption = (
    "How well each local model fits. R² is the share of the variation that it "
    "reproduces, and stability the share of its weight that another draw keeps."
) + book.limit_note("lime")
table = pd.concat(tables if book.teaching else tried)
table["stability"] = table["stability"].map(percent, na_action="ignore")
if not book.teaching:
    columns = {key: columns[key] for key in ("case", "settings", "r2", "stability")}
if brief:
    with book.fold("How well LIME fits"):
        book.table("lime-fits", table, caption, columns)
else:
    book.table("lime-fits", table, caption, columns)
book.flags("lime")
