"""Blocks as MyST, from which Jupyter Book makes the pages, and with them the PDF and the Word file."""

import json
import re

from ihml.core.wording import Markup, one_line
from ihml.report.blocks import Block, Box, Code, Figure, Fold, Statement, Table, Text
from ihml.report.markdown import authored, code_block, escape, grid
from ihml.report.render.plain import as_markdown, folded


def as_myst(block: Block) -> str:
    match block:
        case Text() if block.style:
            return directive("container", block.style, block.markdown)
        case Statement():
            return directive("raw", "html", authored(block.text))
        case Code():
            return code_block(block.source, "ipython3")
        case Figure(name=name):
            return directive(
                "figure",
                f"../figures/{name}.svg",
                escape(block.caption),
                name=f"figure-{name}",
                alt=block.caption,
            )
        case Table():
            options = {"name": f"table-{block.name}", **({"class_": block.style} if block.style else {})}
            return directive(
                "table", escape(block.caption), grid(block.header, block.lines, block.flush_right), **options
            )
        case Box():
            return directive(
                "admonition",
                escape(block.title),
                block.markdown,
                class_=block.style,
                **({"name": f"box-{block.name}"} if block.name else {}),
            )
        case Fold():
            return folded(block.title, map(as_myst, block.blocks))
    return as_markdown(block)


def directive(kind: str, argument: str, body: str, **options: str) -> Markup:
    """A block around ``body``. Colon fences, because their argument may hold a backtick."""
    fence = ":" * max([3, *(len(inner) + 1 for inner in re.findall(":{3,}", body))])
    settings = [
        f":{key.rstrip('_')}: {json.dumps(one_line(value), ensure_ascii=False)}"
        for key, value in options.items()
    ]
    return Markup("\n".join([f"{fence}{{{kind}}} {argument}".rstrip(), *settings, "", body, fence]))
