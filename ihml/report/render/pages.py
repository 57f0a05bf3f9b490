"""An executed chapter as the page that Sphinx reads: its cells become blocks, and the blocks MyST."""

import json
import re
from collections.abc import Iterator
from typing import Any

from nbformat import v4

from ihml.report.blocks import KEY, Block, Box, Code, Fold, Heading, Text, read_block
from ihml.report.render.myst import as_myst

# A citation is a link into the bibliography, which reads well in Jupyter too.
CITATION = re.compile(r"(\()?\[[^\]]*\]\(references\.bib#([\w,]+)\)(?(1)\))")
HIDDEN = {"parameters", "setup"}
TITLE = re.compile(r"^# ", re.M)


def page(source: str) -> str:
    notebook = v4.reads(source)
    about = notebook.metadata.get(KEY)
    if about is None:
        return source
    pieces = [piece for cell in with_one_set_up(notebook.cells) for piece in shown(cell, about.audience)]
    # The title comes first, also where code displayed it.
    titles = (one for one in pieces if isinstance(one, Heading | Text) and TITLE.search(as_myst(one)))
    title = next(titles, Heading(text=about.chapter.replace("-", " ").capitalize(), level=1))
    cells: list[dict[str, Any]] = []
    for piece in [title, *(one for one in pieces if one is not title)]:
        if isinstance(piece, dict):
            code = {"cell_type": "code", "source": "", "execution_count": None, "outputs": [piece]}
            cells.append({**code, "metadata": {"tags": ["remove-input"]}})
        elif cells and cells[-1]["cell_type"] == "markdown":
            cells[-1]["source"] += f"\n\n{as_myst(piece)}"
        else:
            cells.append({"cell_type": "markdown", "source": as_myst(piece), "metadata": {}})
    return json.dumps({"cells": cells, "metadata": notebook.metadata, "nbformat": 4, "nbformat_minor": 4})


def with_one_set_up(cells: list[Any]) -> Iterator[Any]:
    """The injected parameters lead into the first code that is shown. Without any, they are left out."""
    parameters = ""
    for cell in cells:
        tags = set(cell.metadata.get("tags", []))
        if "injected-parameters" in tags:
            parameters = cell.source
        elif parameters and cell.cell_type == "code" and not tags & HIDDEN:
            yield v4.new_code_cell(
                f"{parameters}\n{cell.source}", outputs=cell.outputs, metadata=cell.metadata
            )
            parameters = ""
        else:
            yield cell


def shown(cell: Any, audience: str) -> list[Any]:
    """A cell's blocks, and its outputs of other kinds as they are."""
    tags = set(cell.metadata.get("tags", []))
    if cell.cell_type != "code":
        return [prose(cell.source, tags)] if cell.cell_type == "markdown" and cell.source else []
    pieces = [piece for output in cell.outputs if (piece := displayed(output)) is not None]
    code = Code(source=cell.source.strip())
    if "answer" in tags:
        return [Fold(title="Answer", blocks=[code, *(one for one in pieces if not isinstance(one, dict))])]
    if audience == "review" or tags & HIDDEN or ("optional" in tags and not pieces) or not code.source:
        return pieces
    place = int(bool(pieces) and isinstance(pieces[0], Heading))  # code belongs under its heading
    pieces.insert(
        place, code if audience == "teaching" and "folded" not in tags else Fold(title="Code", blocks=[code])
    )
    return pieces


def displayed(output: Any) -> Block | dict[str, Any] | None:
    if KEY in output.get("metadata", {}):
        return output.metadata[KEY] and read_block(output.metadata[KEY])
    text = output.get("data", {}).get("text/markdown")
    return output if text is None else Text(markdown=text)


def prose(source: str, tags: set[str]) -> Block:
    """A Markdown cell, in the look that its tag names. A box's first line is its title."""
    markdown = CITATION.sub(lambda link: f"{{cite:{'p' if link[1] else 't'}}}`{link[2]}`", source)
    if "bibliography" in tags:
        return Text(markdown=":::{bibliography}\n:::")
    for style in tags & {"algorithm", "exercise"}:
        title, _, body = markdown.partition("\n")
        return Box(style=style, title=title.strip("* "), markdown=body.strip())
    return Text(markdown=markdown, style="lede" * ("lede" in tags))
