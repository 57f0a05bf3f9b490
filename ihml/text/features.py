"""Sentences on what a model does with its features."""

from typing import TYPE_CHECKING

import numpy as np

from ihml.core.curves import Curve
from ihml.core.wording import MISSING, counted, listed, percent, sentence_case
from ihml.text.curves import course, trend
from ihml.text.effects import contrast_curves
from ihml.text.phrases import capped, point

if TYPE_CHECKING:
    from ihml.results.engineered import MadePart
    from ihml.results.features import OverviewPart
    from ihml.results.fidelity import FidelityPart
    from ihml.results.profile import ProfilePart

TOLD = 3  # features that get a sentence each
ENOUGH = 0.95  # of what all the curves reproduce


def describe_overview(part: OverviewPart) -> str:
    sizes, labels = part.table.set_index("feature")["importance"], part.subject.labels
    if not (part.table["highest"] > part.table["lowest"]).any() and not (sizes > 0).any():
        return f"No feature moves the {part.of(sizes.index[0])[0].quantity}."
    told, hidden = [], [name for name in sizes.index[:TOLD] if name not in part.leading and sizes[name] > 0]
    if hidden := [labels.name(name) for name in hidden if name in labels.privacy.private]:
        told.append(
            f"{sentence_case(listed(hidden))} {'are' if hidden[1:] else 'is'} among the leading features, "
            "but no value may be shown."
        )
    openings = [
        "Of the others, the model relies most on" if hidden else "The model relies most on",
        "Next comes",
        "Then comes",
    ]
    for place, name in enumerate(part.leading[:TOLD]):
        subject, curve = part.of(name)
        short = "probability" if subject.classifier else "prediction"
        quantity = f"the {short}" if place and len(part.subjects) == 1 else f"the average {subject.quantity}"
        shown = curve.drawn(len(part.leading))
        told.append(f"{openings[place]} {labels.name(name)}: {course(subject, shown, quantity, 'it')}")
    if len(part.leading) > 1:
        first, second = part.leading[:2]
        if sizes[first] - part.noise[first] < sizes[second] + part.noise[second]:
            told.append("The order of the first two could be chance.")
    clear = int((sizes > part.noise).sum())
    if clear < min(len(part.leading), len(sizes) / 2):
        told.append(
            f"The importance is beyond chance for {f'only {clear}' if clear else 'none'} of the "
            f"{len(sizes):,} features."
        )
    return " ".join(told)


def contrast_overviews(part: OverviewPart, other: OverviewPart) -> str:
    if not part.leading:
        return ""
    return contrast_curves(other.subject, [part.of(name)[1] for name in part.leading], other.beside(part))


def describe_fidelity(part: FidelityPart) -> str:
    shares, about = part.table["share"].to_numpy(), f"of the variation in the {part.subject.quantity}"
    count = len(shares)
    those = (
        "The curve of this feature reproduces"
        if count == 1
        else f"Added up, these {count:,} curves reproduce"
    )
    if shares.max() <= 0:
        return f"Curves of single features reproduce none {about}: it comes from features that act together."
    if not part.complete:
        return f"{those} {percent(max(0, shares[-1]))} {about}."
    enough = int(np.argmax(shares >= ENOUGH * shares.max())) + 1
    leaders = listed(map(part.subject.labels.name, part.table["feature"][:enough]), 5)
    text = (
        f"The curve{'s' * (enough > 1)} of {leaders} reproduce{'s' * (enough == 1)} "
        f"{percent(shares[enough - 1])} {about}"
    )
    if shares[-1] > 0.9999:
        return text + (f", and all {count:,} reproduce it exactly." if enough < count else ".")
    more = f", and no number of curves gets past {percent(shares.max())}" * bool(
        enough < count and shares.max() < 0.999
    )
    overlap = " Curves of related features overlap, so one more can lower the share." * bool(
        np.diff(shares).min(initial=0) < -0.01
    )
    return f"{text}{more}. The rest comes from features that act together.{overlap}"


def describe_profile(part: ProfilePart) -> str:
    subject, curve = part.subject, part.curves[0].drawn(panels=2)
    name = subject.labels.name(curve.grid.feature)
    told = [
        sentence_case(course(subject, curve, f"the average {subject.quantity}"))
        + capped(subject, [curve.grid])
    ]
    if part.missing:
        told.append(f"{sentence_case(percent(part.missing))} of the rows have no value of {name}.")
    told += about_partner(part, name) + about_direction(part, name)
    return " ".join(
        told + ([part.fit.about_columns()] if part.fit is not None and len(part.fit.table) else [])
    )


def about_partner(part: ProfilePart, name: str) -> list[str]:
    partner, subject = part.partner, part.subject
    if partner is None or part.curves[0].is_flat:
        return []
    if partner.feature is None:
        return [f"No other feature changes the effect of {name} on the {partner.subject.quantity} much."]
    other = subject.labels.name(partner.feature)
    curves = {
        group.replace(MISSING, "missing"): curve.drawn(panels=2) for group, curve in partner.curves.items()
    }
    text = f"The effect of {name} depends most on {other}"
    if len(curves) < 2:
        return [f"{text}."]
    ways = {trend(curve): group for group, curve in curves.items()}
    if {"rises", "falls"} <= ways.keys():
        return [
            f"{text}: the curve rises where that is {ways['rises']}, and falls where it is {ways['falls']}."
        ]

    def span(group: str) -> float:
        return known_span(curves[group])

    least, most = min(curves, key=span), max(curves, key=span)
    if span(least) > 0.9 * span(most):
        return [f"{text}, which changes its shape more than its size."]
    return [
        f"{text}: it spans {subject.distance(span(most))} where that is {most}, and "
        f"{subject.distance(span(least))} where it is {least}."
    ]


def known_span(curve: Curve) -> float:
    return float(np.ptp(curve.mean[: curve.grid.known or None]))


def about_direction(part: ProfilePart, name: str) -> list[str]:
    if part.directions is None:
        return []
    subject, line = part.subject, part.directions.table.iloc[0]
    expected = (
        f"The prediction is expected to {'rise' if line['direction'] == 'increasing' else 'fall'} with {name}"
    )
    if not line["share"]:
        return [f"{expected}, and no row goes against that."]
    grid, step = part.directions.steps[line["feature"]]
    return [
        f"{expected}, but single rows go back by up to {subject.distance(line['worst_step'])} between "
        f"{point(subject, grid, step)} and {point(subject, grid, step + 1)}."
    ]


def describe_made(part: MadePart) -> str:
    subject, table, told = part.subject, part.table[part.table["importance"] > 0], []
    words, columns = (table[table["kind"] == kind] for kind in ("word", "column"))
    if len(columns):
        first = columns.iloc[0]
        told.append(
            f"Of the columns that the model’s own steps make, {first['term']} matters most: it moves the "
            f"{subject.quantity} by {subject.distance(first['importance'])} on average, and more of it "
            f"{'raises' if first['direction'] == 'rises' else 'lowers'} that."
        )
    for way, verb in (("rises", "raise"), ("falls", "lower")):
        if len(own := words[words["direction"] == way][:3]):
            told.append(f"The words that do most to {verb} the {subject.quantity} are {listed(own['term'])}.")
    if part.withheld:
        told.append(f"Not shown, so that no row can be singled out: {counted(part.withheld, 'word')}.")
    return " ".join(told) or f"Nothing that the model’s own steps make moves the {subject.quantity}."
