"""The lecturer's key: the exercises' answers, taken out of the notebooks and put on a page of their own."""

import html
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt

from ihml.core.errors import IhmlError
from ihml.report.blocks import Heading
from ihml.report.folder.staging import replace_file
from ihml.report.render.alone import MARK
from ihml.report.render.pages import shown
from ihml.report.render.plain import as_markdown

STYLE = "body { max-width: 47rem; margin: 2rem auto; font-family: sans-serif } pre { white-space: pre-wrap }"


def key_file(folder: str, out: Path) -> Path:
    file = Path(folder, "answers.html")
    if file.resolve().is_relative_to(out):
        raise IhmlError(f"teaching.key is inside the students' folder, {out}. Name a folder outside it.")
    if file.exists() and MARK.encode() not in file.read_bytes():
        raise IhmlError(f"The key would overwrite {file}, not written by ihml. Move that away.")
    return file


def take_answers(notebook: Any) -> list[str]:
    """Remove the answers, and return them as Markdown, each under its exercise."""
    pieces: list[str] = []
    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        if "exercise" in tags:
            pieces += map(as_markdown, shown(cell, "teaching"))
        elif "answer" in tags:
            (answer,) = shown(cell, "teaching")
            pieces += map(as_markdown, getattr(answer, "blocks", [answer]))
    notebook.cells = [cell for cell in notebook.cells if "answer" not in cell.metadata.get("tags", [])]
    name = notebook.metadata.ihml.chapter.replace("-", " ").capitalize()
    return [as_markdown(Heading(text=name, level=2)), *pieces] if pieces else []


def write_key(file: Path, title: str, answers: Sequence[str]) -> None:
    heading = f"Answers: {title}"
    body = MarkdownIt("js-default").render(
        "\n\n".join([as_markdown(Heading(text=heading, level=1)), *answers])
    )
    head = f'<meta charset="utf-8">{MARK}<title>{html.escape(heading)}</title><style>{STYLE}</style>'
    replace_file(
        file, f'<!DOCTYPE html>\n<html lang="en"><head>{head}</head>\n<body>{body}</body></html>\n'.encode()
    )
