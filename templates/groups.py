# %% [markdown]
# # Directions, groups and reasons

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
            groups.plot(
                metrics=groups.table["metric"]
                .unique()[: 6 if book.ex.classes else 3]
                .tolist()
            ),
            groups,
            f"Results by {name} on {book.sample.name}, with 95% intervals.",
        )
        book.table(
            f"groups-{position}",
            groups.worded(),
            f"Results by {name}."
            + " Means are per unit of exposure." * bool(book.ex.exposure),
            save=False,
        )

# %% tags=["optional"]
if review.adverse:
    book.heading("Adverse reasons")
    query = review.adverse.background
    book.say(
        "The reasons for a row are the features whose Shapley values push it hardest "
        "towards the adverse outcome, compared with "
        f"{f'the rows where {query}' if query else 'all rows'}. Up to four are given, "
        f"by {book.ex.name}, for every explained row, even one whose prediction is "
        "favourable."
    )
    adverse = review.adverse.output or (
        book.ex.subject.output if book.ex.classes else "high"
    )
    background = book.ex.table.iloc[book.select(query)] if query else None
    asked = [(book.ex, book.rows, book.data_name, "")] if book.rows else []
    asked += [
        (case.explainers[0], [case.row], case.name, f"-{case.key}")
        for case in book.cases
        if case.key != str(case.row)
    ]
    for ex, rows, where, suffix in asked:
        reasons = ihml.adverse_reasons(ex, rows, adverse, background)
        book.say(reasons.summary())
        book.aside(reasons.scale_note())
        book.table(
            "adverse-reasons" + suffix,
            reasons,
            f"Adverse reasons of {ex.name} for {where}, with their contributions to the "
            f"{reasons.subject.quantity}.",
            {
                "row": "Row",
                "rank": "Rank",
                "feature": "Reason",
                "value": "Value",
                "contribution": "Contribution",
            },
            unit=reasons.subject.unit,
            most=None,
        )

# %% tags=["setup"]
book.flags("groups")
