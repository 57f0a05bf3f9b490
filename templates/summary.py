# %% tags=["parameters"]
config = "../report.yml"
model = None
data = None
target = None
settings = {}

# %% tags=["setup"]
import ihml
from ihml.text import Markup, counted, listed

book = ihml.open_book(config, model=model, data=data, target=target, settings=settings)
ex, subject, rivals = book.ex, book.ex.subject, book.explainers[1:]
scored, labels = book.sample.explainers, book.ex.labels

# %% tags=["setup"]
role = f"predicts {subject.target_name if ex.target else 'a number'}"
if len(ex.classes) > 2:
    role += f" (one of {len(ex.classes)} classes)"
elif ex.classes and ex.target and subject.class_name.startswith("“"):
    role = f"gives the probability that {subject.target_name} is {subject.class_name},"
elif ex.classes:
    role = f"gives the {subject.quantity},"
book.heading(book.settings.heading, level=1)
book.write(
    "%s %s from %s.",
    ex.name,
    role,
    counted(len(ex.features), "feature"),
    style="lede",
)
if purpose := book.settings.statements.purpose:
    book.quote(purpose.strip().split("\n\n")[0])

# %% tags=["setup"]
tiles = []
if ex.has_target:
    scores = ihml.performance(scored[0], reference=ex)
    worded = scores.worded(intervals=False).set_index("Measure")
    measure = "MAE" if "MAE" in worded.index else worded.index[0]
    name = "average error" if measure == "MAE" else measure
    name += ", averaged over the classes," if len(ex.classes) > 2 else ""
    tiles += [worded.loc[measure].iloc[0], f"{name} on {book.sample.name}"]
for sample in {one.name: one for one in (book.samples[0], book.sample)}.values():
    period = f", {sample.period}" if sample.period else ""
    tiles += [
        f"{len(sample.explainers[0].X):,}",
        f"{labels.plural} in {sample.name}{period}",
    ]
faults = book.findings.faults.query("model == @ex.name")
whose = f" for {ex.name}" if rivals else ""
tiles += [str(len(faults)), f"finding{'' if len(faults) == 1 else 's'}{whose}"]
book.write("**%s** %s\n\n" * (len(tiles) // 2), *tiles, style="tiles")

# %% tags=["setup"]
if ex.has_target:
    costs = book.settings.decision.costs
    told = [scores.headline]
    if book.decides and ex.threshold:
        told.append(ihml.cutoffs(scored[0]).headline)
    book.heading("How well it predicts")
    book.say(" ".join([*told, book.sample.caveat]).strip())
    told = []
    for rival in scored[1:] if book.sample.held_out else []:
        with book.if_applicable():
            told.append(
                ihml.compare_scores(
                    scored[0], rival, costs=costs and costs.options
                ).headline
            )
    if told:
        book.say(" ".join(told))
    elif rivals and not book.sample.held_out:
        book.say("Without held-out rows, the models cannot be ranked.")

# %% tags=["setup"]
if checked := [one for one in book.explainers if one.reproduced]:
    book.aside(
        f"{listed(one.name for one in checked)} "
        f"{'reproduce' if checked[1:] else 'reproduces'} the author’s own scores "
        f"on all {min(one.reproduced.rows for one in checked):,} scored rows of "
        f"{book.data_name}, in "
        f"{listed(f'the column {one.reproduced.column}' for one in checked)}."
    )
if unchecked := [one.name for one in book.explainers if not one.reproduced]:
    book.aside(
        "The author gave no scores of their "
        f"own{f' for {listed(unchecked)}' if checked else ''}, so nothing confirms "
        "that the table is prepared here as it was for the model."
    )


# %% tags=["setup"]
def show_findings():
    checks = book.findings.table
    book.export("findings", checks)
    book.heading("Findings")
    book.flags(most=3)
    told = (
        ["No check shows a fault of the model."] if book.findings.faults.empty else []
    )
    untold = checks[book.findings.too_few & (checks["model"] == ex.name)]
    if len(untold):
        names = (f"{one.number} ({one.title.lower()})" for one in untold.itertuples())
        told.append(
            f"There are too few rows to tell for check{'s' if len(untold) > 1 else ''} "
            f"{listed(names, 14)}."
        )
    if isinstance(link := book.link("checks", "See every check."), Markup):
        book.write("%s %s", " ".join(told), link)
    elif told:
        book.say(" ".join(told))


# %% tags=["review", "setup"]
show_findings()
if missing := book.settings.statements.missing:
    link = book.link("statements", "See the statements.")
    book.box(
        "gap",
        "Gaps in the statements",
        "The author has not stated %s. %s",
        listed(missing),
        link if isinstance(link, Markup) else "",
    )

# %% tags=["setup"]
book.heading("What drives the predictions")
overview = book.overview
book.say(overview.summary())
if 1 < len(ex.outputs) < len(ex.classes):
    book.aside(f"Figures cover the {len(ex.outputs)} commonest classes.")
if overview.leading:
    quantity = subject.quantity if len(ex.outputs) == 1 else "probability of a class"
    book.figure(
        "drivers",
        overview.plot(),
        overview.curves,
        f"The average {quantity} if all {labels.plural} of {book.data_name} had the "
        "same value of one feature. The most important feature comes first.",
    )

# %% tags=["documentation", "teaching", "setup"]
show_findings()

# %% tags=["setup"]
book.other_formats()
