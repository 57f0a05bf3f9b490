# %% [markdown]
# # Directions and groups

# %% [markdown] tags=["lede"]
# Does the model behave as its owners expect, and for whom?

# %% tags=["parameters"]
config = "../report.yml"
model = None
data = None
target = None
settings = {}

# %%
import ihml
from ihml.text import listed

book = ihml.open_book(config, model=model, data=data, target=target, settings=settings)
review = book.settings.review

# %% tags=["setup"]
if review.directions:
    book.heading("Expected directions")
    ways = {"increasing": "rise", "decreasing": "fall"}
    expected = [
        f"{ways[way]} with {book.ex.labels.name(name)}"
        for name, way in review.directions.items()
    ]
    book.say(
        f"The author expects the {book.ex.subject.quantity} to {listed(expected, 20)}, "
        "with the other features unchanged."
    )

# %% tags=["optional"]
if review.directions:
    directions = ihml.expected_directions(book.explainers, review.directions)
    book.say(directions.summary())
    book.figure(
        "directions",
        directions.plot(limit=book.limit("directions")),
        directions,
        "How far predictions go against each expected direction.",
    )

# %% tags=["setup"]
if review.groups:
    book.heading("Results by group")
    book.say(
        "A gap between groups does not prove unfair treatment, nor its absence fair "
        "treatment."
    )
if review.groups and book.ex.classes:
    book.aside(
        "The selection rate is the share that the model puts in the class. The true "
        "and false positive rates are that share among those who are in the class, "
        "and among those who are not."
    )

# %% tags=["optional"]
for position, column in enumerate(review.groups, 1):
    name = book.ex.labels.name(column)
    book.heading(name, level=3)
    with book.if_applicable():
        groups = ihml.group_performance(book.sample.explainers, column)
        book.say(groups.summary())
        book.figure(
            f"groups-{position}",
            groups.plot(metrics=groups.tested),
            groups,
            f"Results by {name} on {book.sample.name}, with intervals that hold "
            "together over the groups at 95%.",
        )
        book.table(
            f"groups-{position}",
            groups.worded(),
            f"Results by {name}."
            + (" Means are per unit of exposure." if book.ex.exposure else "")
            + book.limit_note("groups"),
            save=False,
        )

# %% tags=["setup"]
book.flags("groups")
