# %% [markdown]
# # Is it better?

# %% [markdown] tags=["lede"]
# By how much, for whom, and could that be chance?

# %% tags=["parameters"]
config = "../report.yml"
model = None
data = None
target = None
settings = {}

# %%
import ihml
from ihml.text import counted

book = ihml.open_book(config, model=model, data=data, target=target, settings=settings)
versions = book.versions
old, new = versions.old, versions.new

# %% tags=["setup"]
if not versions.tests:
    book.end_chapter("No test table has the target, so neither model can be scored.")

# %%
for position, (name, pair) in enumerate(versions.tests.items(), 1):
    book.heading(f"On {name}")
    book.say(
        f"{counted(versions.left_out[name], 'row')} of {name} are left out, since they "
        "match a model’s training rows by their id or their values."
        if versions.left_out[name]
        else f"No row of {name} was found in either training table, by its id or its values."
    )
    if gap := versions.scores.get(name):
        book.say(gap.summary())
        if costs := book.settings.decision.costs:
            book.aside(
                f"A row that is wrongly selected costs {costs.false_positive:g}, and a "
                f"missed one {costs.false_negative:g}."
            )
        book.export(f"gap-{position}", gap)
        book.export(f"verdicts-{position}", gap.overall)
    else:
        book.say("There are too few rows or events to rank the models.")
    scores = ihml.performance(list(pair), reference=book.ex)
    book.export(f"scores-{position}", scores)
    book.table(
        f"scores-{position}",
        scores.worded(),
        f"Scores on {name}, with 95% intervals. The baseline is a constant from the "
        "new model’s training data"
        + (", and always chooses the commonest class." if new.classes else "."),
        save=False,
    )
    book.aside(scores.interval_note())

# %% tags=["optional"]
asked = [{"by": column} for column in book.settings.review.groups]
asked += [{"time": time}] if (time := book.settings.data.time_column) else []
for position, split in enumerate(asked, 1):
    name = new.labels.name(*split.values())
    book.heading(f"By {name}")
    with book.if_applicable():
        gaps = ihml.compare_scores(new, old, **split)
        book.say(gaps.summary())
        book.figure(
            f"gaps-{position}",
            gaps.plot(),
            gaps,
            f"The new score less the old by {name}, on {new.labels.table}, with "
            "intervals that hold together at 95%.",
        )

# %% [markdown]
# ## How far to trust it
#
# Both models are scored on the same rows, so an interval reflects the luck of which rows are in
# the table and nothing else. If the new model was chosen by its score on these rows, it looks better than it
# is.
