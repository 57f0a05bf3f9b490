"""The findings on a page, each with a link to what shows it."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from ihml.core.wording import Markup, listed
from ihml.diagnostics.checks.findings import CHECKS
from ihml.diagnostics.choices import Choices, table_name
from ihml.report.blocks import Box
from ihml.report.markdown import fill, led
from ihml.report.page import Page
from ihml.results.findings import Finding, Findings, FindingsPart

NUMBERS = {name: number for number, name in enumerate(CHECKS, 1)}


class Flag(NamedTuple):
    finding: Finding  # of the first of the models
    models: list[str]  # that have it
    response: str
    label: str  # of the figure or table that shows it

    @property
    def check(self) -> str:
        return self.finding.checks[0]


def flags_of(findings: Findings, chosen: Choices, groups: Sequence[str]) -> list[Flag]:
    """The first model's come first. Another model's is added to one that covers all of its checks."""
    flags: list[Flag] = []
    for place, part in enumerate(findings.parts, 1):
        responses, earlier = part.table.set_index("check")["response"], list(flags)
        for finding in part.faults:
            if same := next((one for one in earlier if set(finding.checks) <= set(one.finding.checks)), None):
                same.models.append(part.subject.model)
                continue
            response = " ".join(dict.fromkeys(filter(None, responses[list(finding.checks)])))
            label = label_of(finding.checks[0], part, place, chosen, groups)
            flags.append(Flag(finding, [part.subject.model], response, label))
    return flags


def label_of(check: str, part: FindingsPart, place: int, chosen: Choices, groups: Sequence[str]) -> str:
    """The figure or table that holds a check's evidence, for the model at this place."""
    about, tables = CHECKS[check], list(map(table_name, chosen.tables))
    samples = part.flagged_on.get(check) or [chosen.sample.name]
    if about.each_sample and about.needs_target and chosen.sample.name not in samples:
        # The other figures show only the main sample.
        return f"table-samples-{place}" if check in ("baseline", "overfitting") else ""
    table = tables.index(samples[0]) + 1 if samples[0] in tables else 1
    group = next((groups.index(one) + 1 for one in part.concerned.get(check, ()) if one in groups), 1)
    return about.shown_in.format(model=place, group=group, table=f"-{table}" if table > 1 else "")


def link(flag: Flag, text: str, labels: Collection[str]) -> str:
    """To the figure or table; where the book has none, to the flag's box in its chapter; else nowhere."""
    label = next((one for one in (flag.label, f"box-check-{NUMBERS[flag.check]}") if one in labels), None)
    return fill(f"[%s](#{label})", text) if label else ""


def flag_title(flag: Flag, page: Page, several_models: bool) -> str:
    """As a link, if the book has the evidence."""
    title = f"{flag.finding.title}, for {listed(flag.models)}" if several_models else flag.finding.title
    return link(flag, title, page.labels) or fill("%s", title)


def flag_box(flag: Flag, page: Page, several_models: bool, in_its_chapter: bool) -> Box:
    finding, said = flag.finding, page.unsaid(flag.finding.evidence)
    pieces = [led([(flag.models[0] if several_models else "", said)])] if said else []
    if several_models and (len(flag.models) > 1 or not said):
        pieces.append(fill("It is flagged for %s.", listed(dict.fromkeys(flag.models))))
    pointer = link(flag, "See the evidence." if said else "The evidence stands above.", page.labels)
    text = fill("%s\n\n**Next step.** %s", Markup(" ".join([*pieces, pointer]).strip()), finding.next_step)
    if flag.response:
        text = fill("%s\n\n**The owner’s response.** %s", text, flag.response)
    numbers = sorted(NUMBERS[check] for check in finding.checks)
    title = f"{finding.title} (check{'s' if numbers[1:] else ''} {listed(map(str, numbers))})"
    name = f"check-{NUMBERS[flag.check]}"
    is_first = in_its_chapter and f"box-{name}" not in page.labels
    return Box(style="flagged", title=title, markdown=text, name=name if is_first else "")


def notes_of(findings: Findings, chapter: str, page: Page) -> list[Markup]:
    """What the flagged checks of a chapter's method say about reading its figure."""
    table, notes = findings.table.query("status == 'flagged' and chapter == @chapter"), []
    for check, lines in table.groupby("check", sort=False):
        if CHECKS[str(check)].is_note:
            first = lines.iloc[0]
            title = f"Note on check {first['number']}"
            if len(findings.parts) > 1:
                title += f", for {first['model']}"
            told = [page.unsaid(first["evidence"]), first["next_step"]]
            if first["response"]:
                told.append(f"The owner’s response: {first['response']}")
            notes.append(fill("**%s.** %s", title, " ".join(told)))
    return notes
