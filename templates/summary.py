# %% tags=["parameters"]
config = "../report.yml"
model = None
data = None
target = None
settings = {}

# %% tags=["setup"]
import pandas as pd

import ihml
from ihml.text import Markup, counted, listed

book = ihml.open_book(config, model=model, data=data, target=target, settings=settings)

# %% tags=["setup"]
ex, subject = book.ex, book.ex.subject
names = [one.name for one in book.explainers]
features = counted(len(ex.features), "feature")
if not ex.classes:
    role = (
        f"predicts {subject.target_name if ex.target else 'a number'} from {features}"
    )
elif len(ex.classes) == 2:
    role = f"gives the {subject.quantity} from {features}"
else:
    classes = listed(f"“{one}”" for one in ex.classes)
    role = f"tells {len(ex.classes)} classes apart ({classes}) from {features}"
rivals = f", and compares it with {listed(names[1:])}" if names[1:] else ""
book.heading(book.settings.heading, level=1)
book.write(
    "This book explains %s, a model that %s%s.", ex.name, role, rivals, style="lede"
)

# %% tags=["setup"]
tiles = []
if ex.has_target:
    alike = [one for one in book.sample.explainers if one.target == ex.target]
    scores = ihml.performance(alike, reference=ex)
    worded = scores.worded(intervals=False).set_index("Measure")
    # The first line is the main score. Accuracy would flatter a model of a rare class.
    second = {
        "ROC AUC": "Average precision" if book.decides else "Accuracy",
        "RMSE": "R²",
    }
    measures = [
        one
        for one in (worded.index[0], second.get(worded.index[0]))
        if one in worded.index
    ]
    for measure in measures[:1] if rivals else measures:
        constant = (
            ""
            if measure == "R²"
            else f"; a constant scores {worded.loc[measure].iloc[-1]}"
        )
        for name, value in worded.loc[measure].iloc[:-1].items():
            whose = f" of {name}" if rivals else ""
            tiles += [value, f"{measure}{whose} on {book.sample.name}{constant}"]
checks = book.findings.table
faults = book.findings.faults.query("model == @ex.name")
tiles += [f"{len(ex.X):,}", f"rows in {book.data_name}"]
whose = f" for {ex.name}" if rivals else ""
tiles += [str(len(faults)), f"finding{'' if len(faults) == 1 else 's'}{whose}"]
book.write("**%s** %s\n\n" * (len(tiles) // 2), *tiles, style="tiles")

# %% tags=["setup"]
checked = [one for one in book.explainers if one.reproduced]
if checked:
    columns = listed(f"the column {one.reproduced.column}" for one in checked)
    what = listed(dict.fromkeys(one.reproduced.what for one in checked))
    on_test = [one.reproduced.rows for one in book.tests if one.reproduced]
    book.aside(
        f"{listed(one.name for one in checked)} "
        f"{'reproduce' if checked[1:] else 'reproduces'} the author’s own scores "
        f"on all {min(one.reproduced.rows for one in checked):,} scored rows of "
        f"{book.data_name}"
        + (f" and {min(on_test):,} of the test data" if on_test else "")
        + f". Those scores are the {what}, in {columns}."
    )
if unchecked := [one.name for one in book.explainers if not one.reproduced]:
    book.aside(
        "The author gave no scores of their "
        f"own{f' for {listed(unchecked)}' if rivals else ''}, so nothing confirms "
        "that the table is prepared here as it was for the model."
    )
if ex.has_target and book.sample.caveat:
    book.aside(
        book.sample.caveat
        + (" So the book does not say which model is better." if rivals else "")
    )
if 1 < len(ex.outputs) < len(ex.classes):
    book.aside(f"Figures cover the {len(ex.outputs)} commonest classes.")
for rival in book.explainers[1:]:
    if lacking := [
        ex.labels.name(one) for one in ex.features if one not in rival.features
    ]:
        book.aside(f"{rival.name} does not use {listed(lacking, 8)}.")
    if extra := [
        rival.labels.name(one) for one in rival.features if one not in ex.features
    ]:
        book.aside(
            f"{ex.name} does not use {listed(extra, 8)}, which {rival.name} does."
        )
scored, costs = book.sample.explainers, book.settings.decision.costs
costs = costs and costs.options
for rival in scored[1:] if book.sample.held_out else []:
    with book.if_applicable():
        book.say(ihml.compare_scores(scored[0], rival, costs=costs).summary())
if book.decides and ex.threshold:
    cutoffs = ihml.cutoffs(scored[0], costs)
    book.write(
        "**%s**: %s" if rivals else "%s", *names[: bool(rivals)], cutoffs.summary()
    )

# %% tags=["setup"]
if purpose := book.settings.statements.purpose:
    book.heading("Purpose, as the author states it")
    book.quote(purpose)


# %% tags=["setup"]
too_few = (checks["status"] == "not run") & checks["evidence"].str.contains(
    "too few rows to tell", case=False
)


def show_flags():
    book.flags()
    if book.findings.faults.empty:
        book.say("No check shows a fault of the model.")
    if untold := checks.query("model == @ex.name and @too_few")["number"].tolist():
        book.say(
            f"There are too few rows to tell for {'checks' if untold[1:] else 'check'} "
            f"{listed(map(str, untold), 14)}, which therefore did not pass."
        )


def show_checks():
    book.export("findings", checks)
    marks = {
        "passed": "Passed",
        "flagged": Markup("**Flagged**"),
        "note": "Note",
        "not run": Markup("*Not run*"),
        "too few": Markup("*Too few rows*"),
    }
    is_note = checks["number"].between(4, 8) & (checks["status"] == "flagged")
    shown = checks["status"].mask(too_few, "too few").mask(is_note, "note")
    cells = []
    for _, lines in checks.assign(shown=shown).groupby("number"):
        first = next(lines.itertuples())
        title = book.evidence(first.check, first.title)
        cells.append(
            [first.number, title, *map(marks.get, lines["shown"]), first.evidence]
        )
    results = names if rivals else ["Result"]
    book.table(
        "checks",
        pd.DataFrame(
            cells, columns=["No.", "Looks for", *results, "Evidence"], dtype=object
        ),
        "Every check"
        + f", with the evidence for {ex.name}; tables/findings.csv has the rest"
        * bool(rivals)
        + ".",
        style="checks",
        save=False,
    )


def show_limits():
    columns = {"number": "No.", "title": "Looks for", "limit": "Flagged when"}
    with book.fold("When each check is flagged"):
        book.table(
            "limits",
            book.findings.limits,
            "The limit of each check. “Beyond chance” means that the estimate clearly "
            "differs from no fault; its interval may still hold the limit.",
            columns,
            save=False,
        )


# %% tags=["review", "setup"]
book.heading("Findings")
show_flags()
topics = {
    "purpose": "what the model is for",
    "out_of_scope": "what the model must not be used for",
    "data_origin": "where the data came from",
    "limits": "where the model is known to be weak",
    "monitoring": "how the model will be watched in use",
    "owner": "who answers for the model",
}
if missing := [
    topic for key, topic in topics.items() if not getattr(book.settings.statements, key)
]:
    link = book.link("statements", "See the statements.")
    book.box(
        "gap",
        "Gaps in the statements",
        "The author has not stated %s. %s",
        listed(missing),
        link,
    )
with book.fold("Every check, with its evidence"):
    show_checks()
show_limits()

# %% tags=["setup"]
book.heading("What drives the predictions")
overview = book.overview
book.say(overview.summary())
leading = overview.leading
if uneven := [
    name
    for name in leading
    if "interactions" in set(book.findings.about(name)["check"])
]:
    book.say(
        f"The average hides much for {listed(map(ex.labels.name, uneven))}: the effect "
        "differs from row to row, with the other features."
    )
if overfitted := [
    name for name in book.leaders(book.ranking, "importance")[:2] if name not in leading
]:
    book.say(
        f"On {book.data_name} the model also relies heavily on "
        f"{listed(map(ex.labels.name, overfitted))}, but not on {book.held_out_name}."
    )
if leading:
    quantity = ex.subject.quantity if len(ex.outputs) == 1 else "probability of a class"
    book.figure(
        "drivers",
        overview.plot(),
        overview.curves,
        f"The average {quantity} if every row of {book.data_name} had the same value "
        f"of one feature. The features are in order of {overview.ranked_by}.",
    )
    with book.if_applicable():
        fidelity = ihml.fidelity(
            ex
            if len(ex.outputs) == 1
            else ex.for_output(book.cases[0].explainers[0].subject.output),
            leading,
        )
        book.export("drivers-fidelity", fidelity)
        book.write(
            "%s See %s, and %s.",
            str(fidelity.summary()),
            book.link("features", "every feature"),
            book.link("cases", f"why {book.cases[0].name} got its prediction"),
        )

# %% tags=["documentation", "teaching", "setup"]
book.heading("What to look at")
show_flags()
with book.fold("Every check, with its evidence"):
    show_checks()
show_limits()

# %% tags=["setup"]
book.other_formats()
