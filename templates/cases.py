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
explain = book.settings.explain
has_goal = bool(book.ex.classes or explain.goal or explain.vary)

# %% tags=["setup"]
if alone:
    book.heading(book.cases[0].title, level=1)
    lede = "%s: why %s gives this prediction."
    book.write(lede, book.settings.heading, book.ex.name, style="lede")
else:
    book.heading("Cases", level=1)
    book.write("Why does one %s get its prediction?", book.ex.labels.noun, style="lede")
if len(book.explainers) > 1:
    book.aside(f"The reasons and changes are those of {book.ex.name}.")

# %% tags=["folded"]
groups, adverse = book.settings.methods.shapley.groups, book.settings.review.adverse
level = 2 if alone else 3


def show_facts(case, facts):
    tiles = [text for tile in facts.tiles() for text in tile]
    book.write("**%s** %s\n\n" * (len(tiles) // 2), *tiles, style="tiles")
    if facts.unusual:
        book.box(
            "flagged", "Unusual: trust what follows less", "%s", facts.trust_note()
        )


def show_reasons(case, facts, reasons):
    ex = case.explainers[0]
    book.heading("Why", level)
    book.say(reasons.summary())
    book.figure(
        f"reasons-{case.key}",
        reasons.plot(kind="waterfall", top=8),
        reasons,
        f"From the average to the {reasons.subject.quantity} from {ex.name} for "
        f"{case.name}, by Shapley values, the largest first.",
    )
    if book.has_exact_pairs:
        pairs = ihml.shapley_interactions(ex, [case.row])
        book.export(f"pairs-{case.key}", pairs)
        if book.teaching:
            book.say(pairs.summary())
    if ex.model.additive_scale == "link":
        on_link = ihml.shapley(ex, [case.row], groups=groups)
        book.export(f"reasons-link-{case.key}", on_link)
    with book.fold("Its values"):
        book.export(f"values-{case.key}", facts)
        caption = (
            f"The values of {case.name} in {case.table}, largest contribution first."
        )
        book.table(f"values-{case.key}", facts.worded(), caption, save=False)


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
        f"The comparison is with {ex.labels.plural} where {book.in_words(query)}."
        if query
        else ""
    )
    book.export(f"adverse-reasons-{case.key}", reasons)


def show_changes(case, facts):
    """Returns each option's new values, by feature."""
    ex = case.explainers[0]
    book.heading("What would change it", level)
    with book.if_applicable():
        options = {"goal": facts.goal, **book.options("counterfactuals")}
        changes = ihml.counterfactuals(ex, [case.row], max_changes=5, **options)
        book.say(changes.summary())
        if facts.goal and not explain.goal:
            book.aside(
                "Without explain.goal, the goal is a step towards the median prediction."
            )
        book.export(f"changes-{case.key}", changes)
        if changes.table["option"].nunique() > 1:
            caption = f"The changes found for {case.name}, each confirmed by {ex.name} itself."
            book.table(f"changes-{case.key}", changes.worded(), caption, save=False)
        return [
            dict(zip(option["feature"], option["new_value"], strict=True))
            for _, option in changes.table.groupby("option")
        ]
    return []


def public(names):
    private = book.ex.labels.privacy.private
    return [name for name in dict.fromkeys(names) if name not in private]


def show_curves(case, leading, options):
    ex = case.explainers[0]
    changed = {
        name: [option[name] for option in options if name in option]
        for name in public(name for option in options for name in option)
    }
    cut_off = " and a dashed line at the cut-off." if ex.threshold else "."
    if shown := public([*changed, *leading])[: max(3, len(changed))]:
        curves = ihml.what_if(ex, case.row, shown, changed)
        book.figure(
            f"what-if-{case.key}",
            curves.plot(),
            curves,
            f"The {curves.subject.quantity} from {ex.name} for {case.name} as one "
            f"feature changes and all others stay, with a ring at its own value{cut_off}",
        )
    # No curve of one change alone reaches the prediction that several give together.
    if options and len(options[0]) > 1 and (shown := public(options[0])):
        own = {name: ex.X[name].iloc[case.row] for name in shown}
        curves = ihml.what_if(ex, case.row, shown, own, given=options[0])
        which = "of option 1" if len(options) > 1 else "above"
        book.figure(
            f"what-if-changed-{case.key}",
            curves.plot(),
            curves,
            f"The same for {case.name} after all the changes {which}, with a ring at "
            f"each new value{cut_off}",
        )


def show_look_up(case, ranked):
    ex = case.explainers[0]
    if shown := public(name for name in [*ranked, *ex.features] if name in ex.features):
        curves, most = ihml.what_if(ex, case.row, shown), None if alone else 100
        note = f"One feature of {case.name} changes, and all others stay."
        if most:
            book.export(f"look-up-{case.key}", curves)
            note += f" tables/look-up-{case.key}.csv has every line."
        title = "its prediction with another value"
        if most and len(shown) > most:
            title += f", for the first {most} features"
        book.look_up(title, note, curves.worded_values(most, levels=most))


for case in book.cases:
    if not alone:
        book.heading(case.title)
    reasons = ihml.shapley(
        case.explainers[0], [case.row], scale="response", groups=groups
    )
    players = [(groups or {}).get(one, [one]) for one in reasons.importance["feature"]]
    ranked = [name for names in players for name in names]
    leading = [name for names in players[:8] for name in names]
    facts = ihml.describe_case(case.explainers, case.row, leading)
    show_facts(case, facts)
    show_reasons(case, facts, reasons)
    if adverse:
        show_adverse_reasons(case, facts)
    if has_goal:
        show_curves(case, leading, show_changes(case, facts))
    elif alone or book.teaching:
        book.heading("What if", level)
        show_curves(case, leading, [])
    show_look_up(case, ranked)
book.write(
    "To change several values at once, run `ihml explain "
    + ("--id ID" if book.settings.data.id_column else "--row N")
    + " --set COLUMN=VALUE`, with a `--set` for each.",
    style="aside",
)

# %% [markdown]
# ## How far to trust it
#
# All this describes the model, and not what causes the outcome. It is not advice.
