# %% [markdown]
# # Individual conditional expectation

# %% [markdown] tags=["lede"]
# Does every row respond to a feature as the average does?

# %% tags=["parameters"]
config = "../report.yml"
model = None
data = None
target = None
settings = {}

# %%
import pandas as pd

import ihml
from ihml.text import listed, percent

book = ihml.open_book(config, model=model, data=data, target=target, settings=settings)

# %% [markdown] tags=["documentation", "review"]
# An *individual conditional expectation* (ICE) curve follows one row’s prediction as a feature changes;
# partial dependence is the mean of these curves ([Goldstein et al. 2015](references.bib#goldstein2015)).
# *Centred* curves all start at zero. If they then run together, the average speaks for every row. If they
# fan out, the effect depends on other features.

# %% [markdown] tags=["teaching"]
# ## The concept
#
# An average can hide a great deal. If a feature raises half of the predictions and lowers the rest, its
# partial dependence is flat. The remedy is to skip the averaging and draw one curve for each row $i$
# ([Goldstein et al. 2015](references.bib#goldstein2015)):
#
# $$\mathrm{ICE}_{ij}(v) = f(v, x_{i,-j})$$
#
# These *individual conditional expectation* (ICE) curves lie at different heights, because rows differ in
# other ways, and that makes their shapes hard to compare. *Centring* subtracts each curve’s first value, so
# that all start at zero. Centred curves that run together mean that the feature acts alike on every row.
# Curves that fan out reveal an interaction.

# %% [markdown] tags=["teaching", "algorithm"]
# **ICE curves**
#
# 1. Choose a grid of values for the feature.
# 2. For each row, predict at every grid value, with the row’s other features unchanged.
# 3. To centre, subtract the row’s prediction at the first value.
# 4. Draw a line for each row, and their mean on top.

# %% [markdown] tags=["teaching"]
# ## By hand
#
# This is partial dependence without the mean. We take the explained rows, set a leading feature to a few
# values in turn, and keep every prediction.

# %% tags=["teaching"]
case = book.cases[0]
ex, rows, actual, feature, values = ihml.worked_example(
    book.ex if book.rows else case.explainers[0], book.top_features
)
positions = book.rows or [case.row]


def with_value(table, value):
    changed = table.copy()
    changed.loc[:, feature] = value
    return changed


explained = ex.X.iloc[positions]
by_hand = pd.DataFrame(
    [ex.predict(with_value(explained, value)) for value in values]
)  # a column for each row
library = ihml.ice(ex, feature, grid=values, rows=positions).table

# %% tags=["teaching", "setup"]
book.table(
    "worked-ice",
    library.assign(by_hand=by_hand.melt()["value"]).rename(
        columns={"prediction": "library"}
    ),
    f"The {ex.subject.quantity} from {ex.name}. The lines of one row are its ICE "
    "curve.",
    {
        "row": "Row",
        "value": ex.labels.name(feature),
        "by_hand": "By hand",
        "library": "By the library",
    },
    unit=ex.subject.unit,
)

# %% [markdown]
# ## One curve for each row

# %%
panels = len(book.explainers) * len(book.ex.outputs)  # for each feature
numbers_first = sorted(
    book.top_features, key=lambda name: book.ex.feature(name).categorical
)
features = numbers_first[: max(2, 5 - panels)]
curves = ihml.ice(book.explainers, features, sample="auto", **book.options("effects"))
book.figure(
    "ice",
    curves.plot(),
    curves,
    "ICE curves. The heavy line is their mean, the partial dependence.",
)

# %% [markdown]
# ## Centred curves

# %%
centred = ihml.ice(
    book.explainers, features, center=True, sample="auto", **book.options("effects")
)
book.say(centred.summary())
book.figure(
    "ice-centred",
    centred.plot(),
    centred,
    "The same curves, each shifted to start at zero.",
)

# %% tags=["optional"]
if book.scale == "link":
    on_link = ihml.ice(
        book.explainers,
        features,
        center=True,
        scale="link",
        sample="auto",
        **book.options("effects"),
    )
    book.heading("On the link scale")
    book.say(
        "A probability or a mean count is squeezed near its bounds, which alone "
        "makes curves fan out. The link scale (log-odds or log) removes that "
        "squeeze, so what fanning remains is an interaction."
    )
    book.figure(
        "ice-link", on_link.plot(), on_link, "Centred ICE curves on the link scale."
    )

# %% tags=["optional"]
if subset := book.settings.explain.subset:
    among = [one.among(book.select(subset)) for one in book.explainers]
    chosen = ihml.ice(among, features, sample="auto", **book.options("effects"))
    book.heading(f"Rows where {book.in_words(subset)}")
    book.say(chosen.summary())
    book.figure(
        "ice-subset",
        chosen.plot(),
        chosen,
        "ICE curves of these rows, over their own range of values.",
    )

# %% [markdown] tags=["teaching"]
# ## Exercises

# %% [markdown] tags=["teaching", "exercise"]
# **Exercise: read the figure**
#
# In the first panel of the centred curves, where does the heavy line end, and between which heights do the
# middle 90% of the curves end? What would an effect without any interaction look like?

# %% tags=["teaching", "answer"]
ends = (
    centred.aggregates()
    .query("model == @ex.name and feature == @features[0]")
    .dropna(subset="value")
)
end = (ends[ends["output"] == ex.subject.output] if ex.classes else ends).iloc[-1]
mean, low, high = (
    ex.subject.amount(end[column], signed=True) for column in ("mean", "p05", "p95")
)
book.say(
    f"The mean ends at {mean}, and most curves between {low} and {high}. Without an "
    "interaction on this scale, all would end together."
)

# %% [markdown] tags=["teaching", "exercise"]
# **Exercise: change the code**
#
# Run the code by hand on all 500 `rows`, with only the first and the last of the `values`. For what share of
# the rows does the prediction rise?

# %% tags=["teaching", "answer"]
change = ex.predict(with_value(rows, values[-1])) - ex.predict(
    with_value(rows, values[0])
)
ends = listed(book.ex.labels.value(feature, value) for value in (values[0], values[-1]))
book.say(
    f"Between {ends}, it rises for {percent((change > 0).mean())} and falls for "
    f"{percent((change < 0).mean())} of the rows."
)

# %% [markdown]
# ## How far to trust it
#
# Only one point on each curve is a row that exists. The farther the curve runs from that point, the more it
# rests on combinations that the model may never have seen. Fanning shows an interaction on the scale that
# is drawn, but not with which feature. Probabilities fan out even where log-odds simply add up.

# %% tags=["setup"]
book.aside(centred.sampling_note())
book.flags("ice")
