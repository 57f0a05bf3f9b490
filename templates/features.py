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
book.table(
    "every-feature",
    overview.worded()[:1000],
    f"The features of {ex.name}"
    + ", up to the first 1,000" * (len(ex.features) > 1000)
    + f", in order of {overview.ranked_by}. Importance is that as a share of the "
    f"largest. The curve is the average {quantity} if every row had the same value, "
    "on one scale for all. Levels are dots, as is a missing value on the far right.",
    style="features",
    save=False,
)

# %% tags=["folded"]
with book.if_applicable():
    fidelity = ihml.fidelity(ex)
    book.say(fidelity.summary())
    book.export("fidelity", fidelity)

# %% tags=["setup"]
book.aside(
    "In the figures below, the band holds the middle 80% of single rows’ curves, "
    "each shifted to the height of the average: where it is narrow, the feature acts "
    "alike on all rows."
    + (
        " Where the prediction goes against the expected direction, the line is black "
        "if the average does, and shaded where single rows do most."
    )
    * bool(book.settings.review.directions)
)

# %% tags=["folded"]
ranked = book.leaders(overview, "importance")
wanted = {*overview.leading, *book.top_features, *book.settings.review.directions}
for place, name in enumerate(ranked, 1):
    if name not in wanted:
        continue
    label = ex.labels.name(name)
    book.heading(label)
    profile = ihml.feature_profile(
        book.explainers,
        name,
        test=book.sample.explainers,
        expected=book.settings.review.directions.get(name),
        **book.options("effects"),
    )
    book.say(profile.summary())
    book.figure(
        f"feature-{place}",
        profile.plot(),
        profile,
        f"What {ex.name} does with {label}, on {book.data_name}"
        + (
            f"; the actual values are those of {book.sample.name}."
            if book.sample.held_out
            else "."
        ),
    )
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
