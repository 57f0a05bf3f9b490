"""An executed chapter in its two forms: the notebook that Jupyter shows, and the page that the book shows.

Jupyter does not know MyST, so the notebook holds plain Markdown, with the MyST beside it in metadata.
"""

import json
import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from nbformat import v4

from ihml.report.chapters import KERNELSPEC, Chapter
from ihml.report.listing import listing
from ihml.report.render.myst import escape

HIDDEN = {"parameters", "injected-parameters", "setup"}
DIRECTIVE = re.compile(r"^(:{3,}|`{3,})\{([\w-]+)\} ?(.*)\n((?::[\w-]+:.*\n)*)((?s:.*?))^\1[ \t]*$", re.M)
ROLE = re.compile(r"\{([\w:]+)\}`(?:([^`]*?) ?<)?([^`<>]*)>?`")


def plain(myst: str) -> str:
    """MyST as the nearest Markdown."""

    def block(match: re.Match[str]) -> str:
        _, kind, argument, _, body = match.groups()
        body = DIRECTIVE.sub(block, body).strip()
        if kind == "figure":
            return f"![]({argument})\n\n{body}"
        if kind == "math":
            return f"$${argument}{body}$$"
        if kind == "bibliography":
            return "The references are in [references.bib](references.bib)."
        text = f"**{argument}**\n\n{body}" if argument and kind not in ("container", "div") else body
        return text if kind in ("table", "container", "div") else re.sub("^", "> ", text, flags=re.M)

    def inline(match: re.Match[str]) -> str:
        role, text, target = match.groups()
        if role == "ref" and target.startswith("chapter-"):
            slug = target.removeprefix("chapter-")
            return f"[{text or slug.replace('-', ' ')}]({'index' if slug == 'summary' else slug}.ipynb)"
        if role == "numref":
            return "the table" if target.startswith("tab") else "the figure"
        return f"[{escape(target)}]" if role.startswith("cite") else text or target

    return ROLE.sub(inline, re.sub(r"^\([\w-]+\)=\n", "", DIRECTIVE.sub(block, myst), flags=re.M))


def make_plain(holder: Any, key: str, metadata: Any) -> None:
    if (text := plain(holder[key])) != holder[key]:
        metadata["myst"], holder[key] = holder[key], text


def as_myst(text: str, metadata: Any) -> str:
    """The MyST behind a text, unless the text has been edited since."""
    return metadata["myst"] if plain(metadata.get("myst", "")) == text != "" else text


def exported(notebook: Any, chapter: Chapter, audience: str) -> Any:
    """The executed notebook, without what differs from run to run: times, warnings, a model's chatter."""
    cells: list[Any] = []
    for position, cell in enumerate(notebook.cells):
        cell.id, cell.metadata = (
            f"cell-{position}",
            {"tags": cell.metadata.tags} if cell.metadata.tags else {},
        )
        if cell.cell_type == "markdown":
            make_plain(cell, "source", cell.metadata)
        elif cell.cell_type == "code":
            cell.execution_count = 1 + sum(earlier.cell_type == "code" for earlier in cells)
            printed = "".join(output.text for output in cell.outputs if output.get("name") == "stdout")
            cell.outputs = [output for output in cell.outputs if "data" in output]
            for output in cell.outputs:
                if "execution_count" in output:
                    output.execution_count = cell.execution_count
                if "text/markdown" in output.data:
                    output.data = {"text/markdown": output.data["text/markdown"]}
                    make_plain(output.data, "text/markdown", output.metadata)
            if printed and chapter.own:
                cell.outputs.insert(0, v4.new_output("stream", name="stdout", text=printed))
        cells.append(cell)
    about = {"chapter": chapter.slug, "audience": audience}
    return v4.new_notebook(cells=cells, metadata={"kernelspec": KERNELSPEC, "ihml": about})


def page(source: str) -> str:
    """The notebook that Sphinx reads in place of an exported one: what cells displayed is its text."""
    notebook = v4.reads(source)
    about = notebook.metadata.get("ihml")
    if about is None:
        return source
    pieces = list(
        takewhile(bool, (piece for cell in notebook.cells for piece in shown(cell, about.audience)))
    )
    # The title comes first, also where code displayed it.
    titles = [piece for piece in pieces if isinstance(piece, str) and re.search(r"^# ", plain(piece), re.M)]
    title = next((piece for piece in titles if not piece.startswith(("```", "<details"))), None)
    if title is None:
        title = f"# {escape(about.chapter.replace('-', ' ').capitalize())}"
    else:
        pieces.remove(title)
    cells: list[dict[str, Any]] = []
    for piece in [f"(chapter-{about.chapter})=\n{title}", *pieces]:
        if not isinstance(piece, str):
            code = {"cell_type": "code", "source": "", "execution_count": None, "outputs": [piece]}
            cells.append({**code, "metadata": {"tags": ["remove-input"]}})
        elif cells and cells[-1]["cell_type"] == "markdown":
            cells[-1]["source"] += f"\n\n{piece}"
        else:
            cells.append({"cell_type": "markdown", "source": piece, "metadata": {}})
    return json.dumps({"cells": cells, "metadata": notebook.metadata, "nbformat": 4, "nbformat_minor": 4})


def shown(cell: Any, audience: str) -> Iterator[Any]:
    """A cell as pieces of MyST, outputs of other kinds as they are, and None where the chapter ends early."""
    if cell.cell_type == "markdown" and cell.source:
        yield as_myst(cell.source, cell.metadata)
    if cell.cell_type != "code":
        return
    outputs = list(cell.outputs)
    if outputs and outputs[0].get("data", {}).get("text/markdown", "").startswith("##"):
        heading = outputs.pop(0)  # the code belongs under it
        yield as_myst(heading.data["text/markdown"], heading.metadata)
    visible = audience != "review" and HIDDEN.isdisjoint(cell.metadata.get("tags", []))
    if visible and (source := listing(cell.source, bool(cell.outputs)).strip()):
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", source))])
        code = f"{fence}ipython3\n{source}\n{fence}"
        yield code if audience == "teaching" else f"<details><summary>Code</summary>\n\n{code}\n\n</details>"
    for output in outputs:
        text = output.get("data", {}).get("text/markdown")
        if text != "":
            yield output if text is None else as_myst(text, output.metadata)
        if output.get("metadata", {}).get("ihml") == "end":
            yield None
