"""The flagged checks on a page, each with a link to what shows it."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from ihml.core.wording import Markup, listed
from ihml.diagnostics.checks.findings import CHECKS
from ihml.diagnostics.choices import Choices, table_name
from ihml.report.blocks import Box
from ihml.report.markdown import fill, led
from ihml.report.page import Page
from ihml.results.findings import Findings


class Flag(NamedTuple):
    check: str
    number: int
    models: list[str]  # for which it is flagged; the rest is about the first of them
    evidence: str
    response: str
    label: str  # of the figure or table that shows it


def flags_of(findings: Findings, chosen: Choices, groups: Sequence[str]) -> Iterator[Flag]:
    """Those about the first model come before those about a method or a challenger."""
    found = []
    for check, about in CHECKS.items():
        flagged = [
            (place, part) for place, part in enumerate(findings.parts, 1) if part.flagged_on.get(check)
        ]
        if not flagged:
            continue
        (place, part), tables = flagged[0], list(map(table_name, chosen.tables))
        line, samples = part.table.set_index("check").loc[check], part.flagged_on[check]
        table = tables.index(samples[0]) + 1 if samples[0] in tables else 1
        group = next((groups.index(one) + 1 for one in part.concerned[check] if one in groups), 1)
        label = about.shown_in.format(model=place, group=group, table=f"-{table}" * (table > 1))
        if about.each_sample and about.needs_target and chosen.sample.name not in samples:
            label = (
                f"table-samples-{place}" if check in ("baseline", "overfitting") else ""
            )  # the rest show one sample
        models = [one.subject.model for _, one in flagged]
        found.append(
            (
                (place > 1, about.about_method),
                Flag(check, line["number"], models, line["evidence"], line["response"], label),
            )
        )
    return (flag for _, flag in sorted(found, key=lambda pair: pair[0]))


def link(flag: Flag, text: str, labels: Collection[str]) -> str:
    """To the figure or table; where the book has none, to the flag's box in its chapter; else nowhere."""
    label = next((one for one in (flag.label, f"box-check-{flag.number}") if one in labels), None)
    return fill(f"[%s](#{label})", text) if label else ""


def flag_box(flag: Flag, page: Page, several_models: bool, in_its_chapter: bool) -> Box:
    about, said = CHECKS[flag.check], page.unsaid(flag.evidence)
    pieces = [led([(flag.models[0] * several_models, said)])] if said else []
    pieces += [fill("It is flagged for %s.", listed(flag.models))] * (
        several_models and (len(flag.models) > 1 or not said)
    )
    pointer = link(flag, "See the evidence." if said else "The evidence stands above.", page.labels)
    text = Markup(" ".join([*pieces, pointer]).strip())
    text = fill("%s\n\n**Next step.** %s", text, about.next_step)
    if flag.response:
        text = fill("%s\n\n**The owner’s response.** %s", text, flag.response)
    title = f"Check {flag.number} is flagged: {about.title}"
    return Box(style="flagged", title=title, markdown=text, name=f"check-{flag.number}" * in_its_chapter)
