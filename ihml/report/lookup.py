"""A small table for each feature, folded away until a reader asks for it."""

from collections.abc import Mapping

import pandas as pd

from ihml.core.labels import Labels
from ihml.core.wording import one_line
from ihml.report.blocks import Block, Fold, Text
from ihml.report.markdown import escape


def folds(tables: Mapping[str, pd.DataFrame], labels: Labels, anchor: str) -> list[Block]:
    """With an ``anchor``, the first is the target of the link ``#ANCHOR-1``, and so on."""
    found: list[Block] = []
    for place, (feature, table) in enumerate(tables.items(), 1):
        blocks: list[Block] = [Text(markdown=unnumbered(table), style="look-up")]
        if anchor:
            blocks.insert(0, Text(markdown=f'<div id="{anchor}-{place}"></div>'))
        found.append(Fold(title=one_line(labels.name(feature)), blocks=blocks))
    return found


def unnumbered(table: pd.DataFrame) -> str:
    """The style sheet aligns the columns, since a class on each cell would double the page's size."""
    header, *lines = (" | ".join(map(escape, line)) for line in [table.columns, *table.to_numpy()])
    return "\n".join(f"| {line} |" for line in [header, " | ".join(["--"] * table.shape[1]), *lines])
