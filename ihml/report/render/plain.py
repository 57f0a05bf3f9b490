"""Blocks as plain Markdown, which Jupyter shows."""

import html
import textwrap
from collections.abc import Iterable

from ihml.report.blocks import Block, Box, Code, Figure, Fold, Heading, Statement, Table, Text
from ihml.report.markdown import authored, code_block, escape, grid


def as_markdown(block: Block) -> str:
    match block:
        case Heading():
            return f"{'#' * block.level} {escape(block.text)}"
        case Text():
            return block.markdown
        case Statement():
            return authored(block.text)
        case Code():
            return code_block(block.source, "python")
        case Figure():
            return f"![](../figures/{block.name}.svg)\n\n{escape(block.caption)}"
        case Table():
            return f"{escape(block.caption)}\n\n{grid(block.header, block.lines, block.flush_right)}"
        case Box():
            return textwrap.indent(f"**{escape(block.title)}**\n\n{block.markdown}", "> ", lambda _: True)
        case Fold():
            return folded(block.title, map(as_markdown, block.blocks))


def folded(title: str, pieces: Iterable[str]) -> str:
    return "\n\n".join([f"<details><summary>{html.escape(title)}</summary>", *pieces, "</details>"])
