# %% tags=["parameters"]
config = "../report.yml"
model = None
data = None
target = None
settings = {}

# %% tags=["folded"]
import ihml

book = ihml.open_book(config, model=model, data=data, target=target, settings=settings)
alone = book.settings.chapters == ["cases"] and len(book.cases) == 1

# %% tags=["setup"]
if alone:
    book.heading(book.cases[0].title, level=1)
    book.write(
        "%s: why %s gives this prediction, and what would change it.",
        book.settings.heading,
        book.ex.name,
        style="lede",
    )
else:
    book.heading("Cases", level=1)
    book.write(
        "Why did a row get its prediction, and what would change it?", style="lede"
    )

# %% tags=["folded"]
groups, adverse = book.settings.methods.shapley.groups, book.settings.review.adverse
level = 2 if alone else 3


def show_facts(case, facts):
    ex, subject = case.explainers[0], facts.subject
    tiles = [subject.amount(facts.prediction), subject.quantity]
    tiles += [
        ihml.text.percent(facts.lower),
        f"of rows in {book.data_name} score lower",
    ]
    if labels := book.settings.decision.labels:
        tiles += [labels[facts.decision == subject.output], "the decision"]
    elif ex.classes:
        tiles += [facts.decision, "the class that the model chooses"]
    if facts.actual is not None:
        actual = (
            facts.actual if ex.classes else ex.labels.value(ex.target, facts.actual)
        )
        tiles += [actual, f"actual {subject.target_name}, in {case.table}"]
    book.write("**%s** %s\n\n" * (len(tiles) // 2), *tiles, style="tiles")
    book.say(facts.summary())
    if facts.unusual:
        title = "An unusual row: trust what follows less"
        book.box("flagged", title, "%s", facts.trust_note())


def show_reasons(case, facts, reasons):
    ex = case.explainers[0]
    book.heading("Why", level)
    book.say(reasons.summary())
    book.figure(
        f"reasons-{case.key}",
        reasons.plot(kind="waterfall", top=8),
        reasons,
        f"From the average to the {reasons.subject.quantity} for {case.name}, by "
        "Shapley values.",
    )
    if book.has_exact_pairs:
        pairs = ihml.shapley_interactions(ex, [case.row])
        book.say(pairs.summary())
        book.export(f"pairs-{case.key}", pairs)
    values = facts.worded()
    if ex.model.additive_scale == "link":
        on_link = ihml.shapley(ex, [case.row], groups=groups)
        book.export(f"reasons-link-{case.key}", on_link)
        amounts = on_link.table.set_index("feature")["contribution"]
        values[f"Adds to the {on_link.subject.quantity}"] = [
            on_link.subject.amount(amounts[name], signed=True)
            if name in amounts
            else ""
            for name in values.index
        ]
    with book.fold("Its values"):
        book.export(f"values-{case.key}", facts)
        caption = f"The leading features of {case.name}. {facts.trust_note() * (not facts.unusual)}"
        book.table(f"values-{case.key}", values, caption.strip(), save=False)


def show_adverse_reasons(case, facts):
    ex = case.explainers[0]
    outcome = adverse.output or (book.ex.subject.output if ex.classes else "high")
    side = "high" if facts.percentile > 0.5 else "low"
    if str(facts.decision if ex.classes else side) != str(outcome):
        return
    query = adverse.background
    background = book.ex.table.iloc[book.select(query)] if query else None
    reasons = ihml.adverse_reasons(ex, [case.row], outcome, background, groups=groups)
    book.heading("Adverse reasons", level)
    book.say(reasons.summary())
    book.aside(
        f"Adverse reasons compare a row with those where {book.in_words(query)}."
        if query
        else ""
    )
    book.export(f"adverse-reasons-{case.key}", reasons)


def show_changes(case, facts, features):
    ex = case.explainers[0]
    book.heading("What would change it", level)
    with book.if_applicable():
        options = {"goal": facts.goal, **book.options("counterfactuals")}
        changes = ihml.counterfactuals(ex, [case.row], max_changes=5, **options)
        book.say(changes.summary())
        if facts.goal and not book.settings.explain.goal:
            book.aside(
                "A number has no cut-off, so the goal is half a standard deviation "
                "of the predictions nearer to their median."
            )
        book.export(f"changes-{case.key}", changes)
        if changes.table["option"].nunique() > 1:
            caption = f"The smallest changes found for {case.name}, each confirmed by {ex.name} itself."
            book.table(f"changes-{case.key}", changes.worded(), caption, save=False)
        features = list(dict.fromkeys([*changes.table["feature"][:1], *features]))
    if features := [name for name in features if name not in ex.labels.privacy.private][
        :3
    ]:
        curves = ihml.what_if(ex, case.row, features)
        book.say(curves.summary())
        book.figure(
            f"what-if-{case.key}",
            curves.plot(),
            curves,
            f"The {curves.subject.quantity} for {case.name} as one feature changes, "
            "with a ring at its own value"
            + (" and a dashed line at the cut-off." if ex.threshold else "."),
        )


for case in book.cases:
    if not alone:
        book.heading(case.title)
    reasons = ihml.shapley(
        case.explainers[0], [case.row], scale="response", groups=groups
    )
    leading = [
        name
        for player in reasons.importance["feature"][:8]
        for name in (groups or {}).get(player, [player])
    ]
    facts = ihml.describe_case(case.explainers, case.row, leading)
    show_facts(case, facts)
    show_reasons(case, facts, reasons)
    if adverse:
        show_adverse_reasons(case, facts)
    show_changes(case, facts, leading)

# %% [markdown]
# ## How far to trust it
#
# The reasons say how the model gets from an average row to this one, and the changes how the model would
# respond. Neither says what causes the outcome. The changes are not advice: they may be impossible, and
# making them may alter the prediction and nothing else.
