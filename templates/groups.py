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
    book.say(
        "The author expects predictions to move one way as these features rise. A "
        "row violates that expectation if, with its other features unchanged, its "
        "prediction moves the other way at any step. Most flexible models do so a "
        "little in nearly every row, so the check judges how far a prediction goes "
        "back."
    )
    ways = {"increasing": "rise", "decreasing": "fall"}
    expected = [
        f"{ways[way]} with {book.ex.labels.name(name)}"
        for name, way in review.directions.items()
    ]
    book.say(f"The {book.ex.subject.quantity} should {listed(expected, 20)}.")

# %% tags=["optional"]
if review.directions:
    directions = ihml.expected_directions(book.explainers, review.directions)
    book.say(directions.summary())
    book.figure(
        "directions",
        directions.plot(),
        directions,
        "The share of rows that violate each direction.",
    )

# %% tags=["setup"]
if review.groups:
    book.heading("Results by group")
    book.say(
        "A gap between groups is a reason to look further. It does not prove unfair "
        "treatment, and the absence of a gap does not prove fair treatment."
    )
if review.groups and book.ex.classes:
    book.say(
        "The selection rate is the share of rows that the model puts in the "
        "explained class, and the actual rate the share that are in it. The true and "
        "false positive rates are the selection rates among the rows that are in "
        "that class and among those that are not."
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
            + " Means are per unit of exposure." * bool(book.ex.exposure),
            save=False,
        )

# %% tags=["setup"]
book.flags("groups")
