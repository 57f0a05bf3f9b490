"""Sentences on the table: its columns, their correlation, and its drift."""

from typing import TYPE_CHECKING

from ihml.core.binning import span
from ihml.core.intervals import mean
from ihml.core.labels import Labels
from ihml.core.thresholds import DRIFTED, drifted_features
from ihml.core.wording import counted, listed, number, percent

if TYPE_CHECKING:
    from ihml.results.base import Part
    from ihml.results.data import CorrelationPart, DataPart, SeriesPart


KIND_NAMES = {"float": "numeric", "integer": "numeric", "date": "date", "categorical": "categorical"}


def describe_table(part: DataPart) -> str:
    table, name = part.table, part.subject.labels.name
    kinds = table["kind"].map(KIND_NAMES).value_counts()
    mix = listed(f"{count:,} {kind}" for kind, count in kinds.items()) if len(kinds) > 1 else kinds.index[0]
    sentences = [
        f"The table has {counted(part.rows_used, 'row')} and {counted(len(table), 'feature')} ({mix})."
    ]
    gaps = table[table["missing"] > 0].sort_values("missing", ascending=False, kind="stable")
    named = [f"{name(row.feature)} ({percent(row.missing)})" for row in gaps.itertuples()]
    sentences.append(f"Values are missing in {listed(named, 4)}." if named else "No value is missing.")
    return " ".join([*sentences, *about_target(part), *withheld(part.subject.labels)])


def about_target(part: DataPart) -> list[str]:
    if not part.target:
        return []
    (shape,), subject = part.target.values(), part.subject
    if part.classes:
        ranked = shape.sort_values("share", ascending=False, kind="stable").itertuples()
        shares = [f"“{row.level}” in {percent(row.share)}" for row in ranked]
        about = f"is {listed(shares, 5)} of rows" if len(shares) <= 5 else f"has {part.classes} classes"
    elif len(shape) > 1:
        average = number(part.target_mean, subject.labels.unit(subject.target or ""))
        about = f"runs from {part.target_range}, with a mean of {average}"
    else:
        about = f"is always {part.target_range}"
    gaps = f"; it is missing in {counted(part.unlabelled, 'row')}" * bool(part.unlabelled)
    return [f"The target{f', {subject.target_name},' * bool(subject.target)} {about}{gaps}."]


def withheld(labels: Labels) -> list[str]:
    """A sentence on what is not shown, if anything."""
    privacy, measures = labels.privacy, []
    if privacy.private:
        measures.append(f"no value of {listed(map(labels.name, sorted(privacy.private)))} is shown")
    if privacy.pooled:
        columns = listed(map(labels.name, privacy.pooled), 4)
        measures.append(f"levels of {columns} with fewer than {privacy.smallest_group} rows are pooled")
    if privacy.smallest_group > 1:
        measures.append("the ends of ranges are rounded")
    return [f"So that no row can be singled out, {'; '.join(measures)}."] if measures else []


def describe_target_over_time(part: SeriesPart) -> str:
    subject = part.subject
    sentences = []
    for name, table in part.drawn.items():
        average = mean(table["value"], table["weight"])
        level = (
            f"{percent(average)} of its rows are “{subject.output}”"
            if subject.classifier
            else f"{subject.target_name} averages {subject.amount(average)}"
        )
        period = span(subject.labels, part.time, table["time"].iloc[0], table["until"].iloc[-1])
        sentences.append(f"The {name.lower()} covers {period}, and {level}.")
    if part.is_forecast:
        sentences.append("All test rows come after the training rows, so the test is one of forecasting.")
    return " ".join(sentences)


def describe_correlation(part: CorrelationPart) -> str:
    table, name, threshold = part.table, part.subject.labels.name, part.threshold
    closest = [f"{name(a)} with {name(b)} ({number(r, digits=2)})" for a, b, r in table[:3].to_numpy()]
    strong, level = int((table["correlation"].abs() >= threshold).sum()), f"{threshold:g}"
    if not strong:
        nearest = f"; the closest is {closest[0]}" if table["correlation"].iloc[0] else ""
        return f"No pair of features has a correlation of {level} or more, in either direction{nearest}."
    groups = [[name(member) for member in members] for members in part.groups.values()]
    text = (
        f"Of {counted(len(table), 'pair')} of features, {strong:,} {'has' if strong == 1 else 'have'} a "
        f"correlation of {level} or more, in either direction{', led by' if strong > 3 else ':'} "
        f"{listed(closest[:strong])}."
    )
    if len(groups[0]) > 2 or len(groups) > 1:
        largest = f"; the largest holds {listed(groups[0])}" if len(groups[0]) > 2 else " of two"
        text += f" They form {counted(len(groups), 'group')}{largest}."
    return text


def describe_drift(part: Part, limit: float = DRIFTED) -> str:
    table, name = part.table, part.subject.labels.name
    drifted = drifted_features(table, limit)
    if not len(drifted):
        psi, feature = number(table["psi"].iloc[0], digits=2), name(table["feature"].iloc[0])
        reading = (
            f"under {limit:g} is slight"
            if table["psi"].iloc[0] < limit
            else "with so few rows, chance can give that"
        )
        return (
            f"From training to test data, {feature} shifts most, with a population stability index of {psi}; "
            f"{reading}."
        )
    named = [f"{name(row.feature)} ({number(row.psi, digits=2)})" for row in drifted.itertuples()]
    text = (
        f"{len(drifted):,} of {counted(len(table), 'feature')} "
        f"{'differs' if len(drifted) == 1 else 'differ'}"
        f" between training and test data, by the population stability index: {listed(named, 4)}."
    )
    furthest = drifted.loc[drifted["outside"].idxmax()]
    if furthest["outside"] >= 0.05:
        text += (
            f" In {percent(furthest['outside'])} of test rows, {name(furthest['feature'])} lies outside"
            " anything in the training data."
        )
    return text
