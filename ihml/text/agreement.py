"""Sentences on where methods agree."""

from typing import TYPE_CHECKING

from ihml.core.wording import listed
from ihml.text.attributions import row_by_row

if TYPE_CHECKING:
    from ihml.results.agreement import AgreementPart


def describe_agreement(part: AgreementPart) -> str:
    return " ".join(row_by_row(part, verdict))


def verdict(part: AgreementPart, place: int) -> str:
    name, conflicts, start = part.subject.labels.name, part.conflicts, "The"
    ranks = part.ranks[place].abs()
    top = part.overlaps["top"].iat[place]
    if part.local:
        row = part.rows[place]
        conflicts, start = conflicts[conflicts["row"] == row], f"For {part.subject.labels.row(row)}, the"
    methods = f"{start} methods"
    if ranks.isna().all(axis=None):
        return f"{methods} find no feature that matters."
    shared = listed(map(name, ranks.index[(ranks <= top).all(axis=1)]))
    leading = "first" if top == 1 else f"among the top {top}"
    every = "both" if ranks.shape[1] == 2 else "all"
    told = [
        f"{methods} {every} put {shared} {leading}."
        if shared
        else f"{methods} have no leading feature in common."
    ]
    for (feature, kind), lines in list(conflicts.groupby(["feature", "kind"], sort=False))[:2]:
        ones, others = listed(lines["method"].unique()), listed(lines["other"].unique())
        if kind == "sign":
            told.append(f"In {ones}, {name(feature)} raises the prediction; in {others} it lowers it.")
        else:
            told.append(f"In {ones}, {name(feature)} is {leading}; in {others} it is clearly weaker.")
    leaders = ranks[(ranks <= top).any(axis=1) & ~(ranks <= top).all(axis=1)]
    gaps = (leaders.max(axis=1) - leaders.min(axis=1)).drop(conflicts["feature"], errors="ignore")
    if gaps.max() > 1:
        own = ranks.loc[gaps.idxmax()]
        best, worst = (f"{own[method]:.0f} in {method}" for method in (own.idxmin(), own.idxmax()))
        told.append(f"The rank of {name(str(own.name))} runs from {best} to {worst}.")
    return " ".join(told)


def contrast_agreement(other: AgreementPart) -> str:
    name, conflicts = other.subject.labels.name, other.conflicts["feature"].unique()
    about = f" on {other.subject.labels.row(other.rows[0])}" if other.local and len(other.rows) == 1 else ""
    if not len(conflicts):
        return f"For {other.subject.model}, they have no clear conflict{about}."
    return f"For {other.subject.model}, they conflict{about} over {listed(map(name, conflicts), 3)}."
