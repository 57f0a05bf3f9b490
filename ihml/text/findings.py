"""Sentences on the checks."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ihml.core.wording import counted

if TYPE_CHECKING:
    from ihml.results.base import Part


def describe_findings(part: Part) -> str:
    table = part.table
    flagged, skipped = table[table["status"] == "flagged"], int((table["status"] == "not run").sum())
    text = f"Of {counted(len(table) - skipped, 'check')} run, {len(flagged) or 'none'} "
    text += f"{'are' if len(flagged) > 1 else 'is'} flagged" + f"; {skipped} could not run" * bool(skipped)
    return " ".join([f"{text}.", *(f"{one.title}: {one.evidence}" for one in flagged.itertuples())])
