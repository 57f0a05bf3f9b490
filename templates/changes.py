# %% tags=["parameters"]
config = "../report.yml"
model = None
data = None
target = None
settings = {}

# %% tags=["setup"]
import ihml
from ihml.text import counted, listed, number

book = ihml.open_book(config, model=model, data=data, target=target, settings=settings)
versions = book.versions
old, new = versions.old, versions.new
changes, labels = versions.changes, book.settings.decision.labels
book.heading(book.settings.heading, level=1)

# %% tags=["setup"]
if versions.unchanged:
    others = counted(len(versions.differences), "difference")
    rest = (
        f", despite {others} in how they were made" if len(versions.differences) else ""
    )
    book.end_chapter(
        "Nothing changed: both models give the same prediction for every row of "
        f"{listed(versions.left_out)}{rest}."
    )

# %% tags=["setup"]
tables = {}
for name in versions.tests:
    verdict = "cannot be ranked against the old one, for want of rows,"
    if name in versions.scores:
        aspects = versions.scores[name].overall.groupby("verdict")["aspect"].agg(listed)
        clear = [
            f"clearly {word}" + (f" in {aspects[word]}" if new.classes else "")
            for word in ("worse", "better")
            if word in aspects
        ]
        verdict = "is " + (", but ".join(clear) or "not shown to be better or worse")
    tables.setdefault(verdict, []).append(name)
told = [f"{verdict} on {listed(names)}" for verdict, names in tables.items()]
first_class = changes.decisions[: len(changes.decisions) // len(new.outputs)]
flips, rows = (
    int(first_class.query("old != new")["rows"].sum()),
    changes.rows["row"].nunique(),
)
book.write(
    "The new model %s%s.",
    "; it ".join(told) or "cannot be scored, for want of a test table with the target",
    f". It decides differently for {flips:,} of the {rows:,} rows of {new.labels.table}"
    if new.classes
    else "",
    style="lede",
)

# %% tags=["setup"]
tiles = []
for name, pair in versions.tests.items():
    measure, was, now, _ = ihml.performance(list(pair)).worded(intervals=False).iloc[0]
    tiles += [f"{was} → {now}", f"{measure} on {name}"]
if new.classes:
    tiles += [number(flips / rows, "probability", digits=2), "of the decisions change"]
else:
    moves = (changes.rows["new"] - changes.rows["old"]).abs()
    tiles += [new.subject.distance(moves.median()), "the median change in a prediction"]
faults = versions.findings.query("not 4 <= number <= 8")  # those are notes
flags = faults["change"].value_counts()
tiles += [f"{flags.get('new', 0)} new, {flags.get('gone', 0)} gone", "flagged checks"]
book.write("**%s** %s\n\n" * (len(tiles) // 2), *tiles, style="tiles")


# %% tags=["setup"]
def section(title, chapter, *sentences):
    book.heading(title)
    book.write("%s %s", " ".join(filter(None, sentences)), book.link(chapter, "More."))


in_groups = []
for column, by in [(one, "by") for one in book.settings.review.groups] + [
    (book.settings.data.time_column, "time")
]:
    try:
        summary = column and ihml.compare_scores(new, old, **{by: column}).summary()
    except ihml.NotApplicable:
        continue
    in_groups += [summary] if summary else []
section(
    "Is it better?",
    "changes-scores",
    *(one.summary() for one in versions.scores.values()),
    *in_groups,
    *(
        f"Left out of {name}, since they match a model’s training rows: "
        f"{counted(count, 'row')}."
        for name, count in versions.left_out.items()
        if count
    ),
)
section(
    "Who is affected?",
    "changes-rows",
    changes.note("decisions", labels),
    changes.note("flips", labels),
    changes.note("scores"),
    changes.note("segments"),
)
section(
    "Why?", "changes-reasons", changes.note("reasons") or "No feature acts differently."
)
if changes.table["importance"].any():
    book.figure(
        "changes",
        changes.plot(top=6),
        changes,
        f"The features whose contributions changed most, on {new.labels.table}.",
    )
flagged = faults.query("change in ['new', 'gone']")
section(
    "What else changed?",
    "changes-else",
    "The two differ in: "
    f"{listed(versions.differences['what'].map(lambda what: what[0].lower() + what[1:]), 8)}."
    if len(versions.differences)
    else "Their training tables and settings look alike.",
    *(
        f"{'Newly' if change == 'new' else 'No longer'} flagged: "
        f"{'; '.join(lines['title'].str.lower())}."
        for change, lines in flagged.groupby("change", sort=False)
    ),
)
book.other_formats()
