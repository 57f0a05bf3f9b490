# %% [markdown]
# # Performance

# %% [markdown] tags=["lede"]
# Does the model predict well enough to be worth explaining?

# %% tags=["parameters"]
config = "../report.yml"
model = None
data = None
target = None
settings = {}

# %%
import pandas as pd

import ihml

book = ihml.open_book(config, model=model, data=data, target=target, settings=settings)

# %% tags=["setup"]
if not book.ex.has_target:
    book.end_chapter(
        "No target column was given, so the predictions cannot be compared with the "
        "truth."
    )

# %% [markdown] tags=["teaching"]
# Explanations describe the model, and they describe the world only as far as the model is right. So we
# first measure how right it is. A score alone means little, and each one here stands beside that of a
# *baseline*, which ignores the features and predicts the same thing for every row.
#
# Scores on the rows that a model was fitted to flatter it, since a flexible model can memorise them. The
# honest figure comes from *held-out* rows that played no part in fitting or tuning. Even that figure
# depends on which rows happened to be held out. To see by how much, imagine redrawing the rows with
# replacement many times and scoring each draw. The interval shown comes from the spread of those scores.

# %% [markdown]
# ## Scores

# %% tags=["setup"]
if book.sample.caveat:
    book.say(book.sample.caveat)

# %%
scored, where = book.sample.explainers, book.sample.name
time, costs = book.settings.data.time_column, book.settings.decision.costs
costs = costs and costs.options
scores = ihml.performance(scored, reference=book.explainers)
book.say(scores.summary())
for rival in scored[1:] if book.sample.held_out else []:
    with book.if_applicable():
        book.say(ihml.compare_scores(scored[0], rival, costs=costs).summary())
book.export("scores", scores)
worded, of_scorecards = scores.worded(), ["Gini", "KS"]
book.table(
    "scores",
    worded[~worded["Measure"].isin(of_scorecards)],
    f"Scores on {where}, with 95% intervals. The baseline predicts the same for all "
    f"{book.ex.labels.plural}"
    + (
        ", and always chooses the commonest class."
        if book.ex.classes
        else ". A mean error under 0 means that predictions are too low."
    )
    + book.limit_note("baseline"),
    save=False,
)

# %% tags=["setup"]
if book.ex.classes:
    book.aside(
        "The log loss and the Brier score grow as probabilities miss what happened."
    )
if len(book.ex.classes) == 2:
    subject = book.ex.subject
    book.aside(
        f"Precision is the share of the selected {subject.labels.plural} that "
        f"{subject.is_in_class}, and recall "
        f"the share of the {subject.members} that are selected."
    )

# %% tags=["optional"]
if book.samples[1:] and book.ex.has_target:
    each = {
        sample.title: ihml.performance(sample.explainers, reference=book.explainers)
        for sample in book.samples
    }
    book.export("training-scores", each["Training"])
    book.export(
        "sample-scores",
        pd.concat(one.table.assign(sample=title) for title, one in each.items()),
    )
    for position, ex in enumerate(book.explainers, 1):
        columns = {
            title: one.worded(intervals=False)
            .set_index("Measure")
            .iloc[:, position - 1]
            for title, one in each.items()
        }
        book.table(
            f"samples-{position}",
            pd.DataFrame(columns)
            .drop(index=of_scorecards, errors="ignore")
            .fillna("–")
            .reset_index(names="Measure"),
            f"The scores of {ex.name} on each sample." + book.limit_note("overfitting"),
            save=False,
        )

# %% [markdown]
# ## Where the predictions go wrong

# %%
dot = " A dot marks the cut-off." if book.ex.threshold else ""
least = book.ex.labels.privacy.smallest_group
captions = {
    "roc": f"ROC curve on {where}. The closer to the top left corner, the better the ranking."
    + dot,
    "precision_recall": "Precision against recall: how often the model is right when it names a class, "
    "as it is made to find more of that class." + dot,
    "calibration": "Calibration. On the diagonal, predicted probabilities match what happened.",
    "confusion": "Actual classes against those that the model chooses.",
    "fit": (
        f"Predicted against actual values on {where}. Perfect "
        "predictions lie on the diagonal."
    )
    + (f" Each dot is the mean of at least {least} similar rows." if least > 1 else ""),
    "errors": "The distribution of the errors: prediction minus actual value.",
    "lorenz": (
        "The Lorenz curve: rows from the lowest predicted rate up, and their share "
        "of the actual total. The further below the diagonal, the better the ranking."
    ),
    "time": "Predicted and actual values over time.",
}
# With an exposure, single rows differ mostly by chance and by that exposure.
skipped = ["fit", "errors"] if book.ex.exposure else []
if not book.teaching:  # the bands and the chapter on decisions show the same
    skipped += ["errors", "calibration", "precision_recall"]
    skipped += ["confusion"] if book.ex.threshold else []
for kind in set(skipped) & set(scores.kinds):
    book.export(kind.replace("_", "-"), scores.details(kind))
for kind in (one for one in scores.kinds if one not in skipped):
    book.figure(
        kind.replace("_", "-"),
        scores.plot(kind=kind),
        scores.points(kind),
        captions[kind],
    )

# %%
with book.if_applicable():
    segments = ihml.weak_segments(scored)
    book.say(segments.summary())
    book.export("segments", segments)
    book.table(
        "segments",
        segments.table.groupby("model", sort=False)
        .head(5)
        .assign(rows=lambda lines: lines["rows"].map("{:,}".format)),
        "For up to five features, the weakest of its segments that hold 5% to 50% of "
        "the rows, and its error as a multiple of that of other rows with similar "
        "predictions. “At least” is the lower end of its interval."
        + book.limit_note("segments"),
        {
            "segment": "Segment",
            "rows": "Rows",
            "ratio": "Error ratio",
            "low": "At least",
        },
        save=False,
    )

# %% [markdown]
# ## Actual against predicted

# %% [markdown] tags=["teaching"]
# A model can rank well and still be too high or too low for a part of the rows. Here the rows are put into
# bands, first by their prediction and then by each leading feature.

# %%
with book.if_applicable():
    bands = ihml.score_bands(scored)
    book.say(bands.summary())
    book.figure(
        "score-bands",
        bands.plot(),
        bands,
        f"Actual values and predictions in bands of {where}. The intervals hold together "
        "at 95%, so a prediction outside one misses beyond chance."
        + book.limit_note("calibration"),
    )
    with book.fold("Lift, Gini and KS" if len(book.ex.classes) == 2 else "Lift"):
        book.table(
            "lift",
            bands.worded(),
            f"The {bands.subject.quantity} from {book.ex.name}, in bands. Lift is the "
            "actual value as a multiple of that in all rows. Caught is the share of "
            "the actual total in this band and all with higher predictions.",
            save=False,
        )
        if len(others := worded[worded["Measure"].isin(of_scorecards)]):
            book.table(
                "gini",
                others,
                "Gini measures the ranking from 0 to 1. KS is the largest gap, at any "
                "cut-off, between the shares of the two classes that are selected.",
                save=False,
            )

# %%
with book.if_applicable():
    room = max(1, min(4, 12 // len(book.ex.outputs)))  # a panel for each class
    along = ihml.actual_vs_predicted(scored, book.top_features[:room])
    book.say(along.summary())
    book.figure(
        "actual-vs-predicted",
        along.plot(),
        along,
        "Actual and predicted values along the leading features.",
    )

# %% tags=["optional"]
if scored[1:] and book.sample.held_out and len(book.ex.outputs) == 1:
    with book.fold("Double lift"), book.if_applicable():
        lift = ihml.double_lift(scored[0], scored[1])
        book.say(lift.summary())
        book.figure(
            "double-lift",
            lift.plot(),
            lift,
            "Double lift. At both ends the models disagree most, and the better one "
            "stays closer to the actual values.",
        )

# %% tags=["optional"]
if time:
    book.heading("Period by period")
    for position, sample in enumerate(book.samples[1:] or book.samples, 1):
        with book.if_applicable():
            periods = ihml.performance_over_time(sample.explainers, time)
            book.say(periods.summary())
            book.figure(
                f"periods-{position}",
                periods.plot(),
                periods,
                f"Scores by period on {sample.name}, with intervals that hold together "
                "at 95%. The stability index says how far the predictions have shifted "
                "since the first period.",
            )

# %% [markdown]
# ## How far to trust it
#
# The intervals reflect only the luck of which rows are in the table, and not a later change in the world.
# *Joint* intervals are widened so that several hold together at 95%.

# %% tags=["setup"]
book.say(scores.interval_note())
book.flags("performance")
