# %% [markdown]
# # Features

# %% [markdown] tags=["lede"]
# What does the model do with each feature?

# %% tags=["parameters"]
config = "../report.yml"
model = None
data = None
target = None
settings = {}

# %% tags=["folded"]
import ihml
from ihml.text import listed

book = ihml.open_book(config, model=model, data=data, target=target, settings=settings)

# %% [markdown]
# ## Every feature

# %% tags=["folded"]
ex, overview = book.ex, book.overview
quantity = ex.subject.quantity if len(ex.outputs) == 1 else "probability of the class"
book.export("every-feature", overview)
book.export("feature-values", overview.values)
lines, values = overview.worded()[:1000], overview.worded_values(100, levels=100)
links = book.look_up_links(values, "values")
for place, name in enumerate(overview.table["feature"][: len(lines)]):
    if name in links:
        lines.at[place, "Feature"] = links[name]
book.table(
    "every-feature",
    lines[:100],
    f"The {'first 100 ' if len(ex.features) > 100 else ''}features of {ex.name}, in "
    f"order of {overview.ranked_by}. Importance is that measure as a share of the largest, and 0% where "
    "it is negative. The "
    f"curve is the average {quantity} if every {ex.labels.noun} had the same value, on "
    "its own scale. Its lowest and highest are among the values tried. Levels are dots."
    + (
        " A last dot after a line is for a missing value."
        if ex.X.isna().any(axis=None)
        else ""
    ),
    style="features",
    save=False,
)
if len(lines) > 100:  # a browser need not lay out what is folded
    with book.fold(f"Features 101 to {len(lines):,}"):
        book.export("more-features", overview)
        caption = "The next features, in the same order."
        more = lines[100:].drop(columns="Curve")
        book.table("more-features", more, caption, style="features", save=False)
book.look_up(
    "a value or level"
    + (" of the first 100 features" if len(ex.features) > 100 else ""),
    f"The average is over {book.data_name}, with every {ex.labels.noun} given that value. "
    f"Beside a number, the count is of the {ex.labels.plural} nearest to it. "
    "tables/feature-values.csv has every line.",
    values,
    "values",
)

# %% tags=["folded"]
with book.if_applicable():
    fidelity = ihml.fidelity(ex)
    book.say(fidelity.summary())
    book.export("fidelity", fidelity)

# %% tags=["folded"]
sizes = overview.table.query("model == @ex.name").set_index("feature")["importance"]
directions = book.settings.review.directions
wanted = book.top_features
if not book.teaching and not book.settings.explain.features:
    wanted = [name for name in wanted[:4] if sizes[name] >= 0.05 * sizes.max() > 0]
if wanted:
    book.aside(
        f"In the figures below, a narrow band means that the feature acts alike on all "
        f"{ex.labels.plural}: it holds the middle 80% of their own curves, each "
        "shifted to the height of the average."
    )
for place, name in enumerate(sizes.index, 1):
    if name not in wanted and name not in directions:
        continue
    label = ex.labels.name(name)
    book.heading(label)
    profile = ihml.feature_profile(
        book.explainers,
        name,
        test=book.sample.explainers,
        expected=directions.get(name),
        **book.options("effects"),
    )
    book.say(profile.summary())
    caption = f"What {ex.name} does with {label}, on {book.data_name}."
    if book.sample.held_out:
        caption += f" The actual values are those of {book.sample.name}."
    if name in directions:
        caption += (
            " A step against the expected direction is black if the average takes it, "
            f"and shaded where single {ex.labels.plural} take the largest."
        )
    book.figure(f"feature-{place}", profile.plot(), profile, caption)
    book.flags(feature=name)

# %% tags=["optional", "folded"]
try:
    made = ihml.engineered_features(ex)
except ihml.NotApplicable:
    made = None
if made:
    titles = {"column": "engineered features", "word": "words"}
    kinds = [kind for kind in titles if kind in set(made.table["kind"])]
    book.heading(listed(titles[kind] for kind in kinds or ["word"]).capitalize())
    book.say(made.summary())
    for kind in kinds:
        book.figure(
            f"made-{kind}s",
            made.plot(kind=kind),
            made,
            f"The {titles[kind]} that matter most to {ex.name}, by the mean change "
            "when each is " + ("removed." if kind == "word" else "set to its median."),
        )
