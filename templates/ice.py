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
# An *individual conditional expectation* (ICE) curve follows a single prediction as one feature changes
# ([Goldstein et al. 2015](references.bib#goldstein2015)). Far from the actual value, it rests on
# combinations that the model may never have seen.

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

# %%
panels = len(book.explainers) * len(book.ex.outputs)  # for each feature
numeric = [name for name in book.top_features if not book.ex.feature(name).categorical]
features = (numeric or book.top_features)[: max(2, 5 - panels)]
which = "the leading numeric features" if numeric else "the leading features"

# %% tags=["documentation", "review"]
if book.additive:
    book.say(
        f"In {listed(one.name for one in book.explainers)}, no feature’s effect on the "
        f"{ihml.fidelity(book.ex).subject.quantity} depends on the others. On that "
        "scale all curves are parallel, so the average speaks for every "
        f"{book.ex.labels.noun}."
    )
else:
    centred = ihml.ice(
        book.explainers,
        features,
        center=True,
        scale=book.scale,
        sample="auto",
        **book.options("effects"),
    )
    book.say(centred.summary())
    book.figure(
        "ice",
        centred.plot(),
        centred,
        f"ICE curves of {which}, each shifted to start at zero. Where they fan out, "
        "the effect depends on other features.",
    )
    book.aside(centred.scale_note())
    if not centred.exact:
        book.aside(centred.sampling_note())

# %% [markdown] tags=["teaching"]
# ## One curve for each row

# %% tags=["teaching"]
curves = ihml.ice(book.explainers, features, sample="auto", **book.options("effects"))
book.figure(
    "ice",
    curves.plot(),
    curves,
    f"ICE curves of {which}. The heavy line is their mean, the partial dependence.",
)

# %% [markdown] tags=["teaching"]
# ## Centred curves

# %% tags=["teaching"]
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

# %% tags=["teaching", "optional"]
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
    book.heading(f"{book.ex.labels.plural.capitalize()} where {book.in_words(subset)}")
    book.say(chosen.summary())
    book.figure(
        "ice-subset",
        chosen.plot(),
        chosen,
        f"ICE curves of these {book.ex.labels.plural}, over their own range of values.",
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
    f"For the {ex.subject.quantity} from {ex.name}, the mean ends at {mean}, and most "
    f"curves between {low} and {high}. Without an interaction on this scale, all would "
    "end together."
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
start, end = ex.labels.ends(feature, values[0], values[-1])
book.say(
    f"As {ex.labels.name(feature)} goes from {start} to {end}, the {ex.subject.quantity} "
    f"from {ex.name} rises for {percent((change > 0).mean())} and falls for "
    f"{percent((change < 0).mean())} of the {ex.labels.plural}."
)

# %% [markdown] tags=["teaching"]
# ## How far to trust it
#
# Only one point on each curve is a row that exists. The farther the curve runs from that point, the more it
# rests on combinations that the model may never have seen. Fanning shows an interaction on the scale that
# is drawn, but not with which feature. Probabilities fan out even where log-odds simply add up.

# %% tags=["teaching", "setup"]
book.aside(centred.sampling_note())

# %% tags=["setup"]
book.flags("ice")
