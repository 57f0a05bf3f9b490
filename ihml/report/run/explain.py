"""One row as one page. The `cases` template runs in this process, since a kernel and Sphinx take seconds."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib

from ihml.core.errors import IhmlError
from ihml.report.blocks import Block, Box, Heading, Text
from ihml.report.book import open_book
from ihml.report.chapters import read_template, template_for
from ihml.report.folder.sources import require_inputs
from ihml.report.folder.staging import replace_file
from ihml.report.joint import joint_answer
from ihml.report.markdown import escape
from ihml.report.render.alone import MARK, as_document, as_html
from ihml.report.render.pages import prose
from ihml.report.run import session
from ihml.report.settings import Settings, overridden


def explain(
    settings: Settings,
    out: Path,
    id_: str | None,
    row: int | None,
    data: str | None,
    assignments: Sequence[str] = (),
) -> tuple[Path, str]:
    """Write the page for the row with that id or position: in ``data``, else in the report's own tables.

    Returns the page, and its answer to any ``assignments`` of other values.
    """
    if (id_ is None) == (row is None):
        raise IhmlError("Name the row with either --id or --row.")
    out = out.expanduser().resolve()
    if out.exists() and not (out.is_file() and MARK.encode() in out.read_bytes()[:200]):
        raise IhmlError(f"{out} is not a page that ihml wrote. Move it away, or name another with -o.")
    if data:
        settings = settings.model_copy(update={"data": settings.data.model_copy(update={"test": None})})
    table = {"table": Path(data).name} if data else {}
    chosen = {"id": id_} if row is None else {"row": row}
    tests = {Path(data).name: data} if data else None
    settings = overridden(
        settings, rows=[chosen | table], test=tests, chapters=["cases"], audience="review", formats=["html"]
    )
    require_inputs(settings)
    with tempfile.TemporaryDirectory(prefix="ihml-") as scratch:
        blocks, answer = run_template(settings, Path(scratch), assignments)
        if answer:
            tiles = (at for at, one in enumerate(blocks) if isinstance(one, Text) and one.style == "tiles")
            box = Box(style="exercise", title="With the values that you set", markdown=escape(answer))
            blocks.insert(next(tiles, 0) + 1, box)
        title = next((one.text for one in blocks if isinstance(one, Heading)), settings.heading)
        page = as_document(title, as_html(blocks, Path(scratch)))
    replace_file(out, page.encode())
    return out, answer


def run_template(settings: Settings, folder: Path, assignments: Sequence[str]) -> tuple[list[Block], str]:
    matplotlib.use("Agg")
    parameters: dict[str, Any] = {
        "config": "report.yml",
        "model": None,
        "data": None,
        "target": None,
        "settings": {},
    }
    blocks: list[Block] = []
    names = dict(parameters)
    session.running = session.Session(settings, parameters, folder, None, blocks=blocks)
    try:
        answer = joint_answer(open_book(parameters["config"]).cases[0], assignments) if assignments else ""
        for cell in read_template(template_for("cases", settings.templates), settings.audience).cells:
            if cell.cell_type == "markdown":
                blocks.append(prose(cell.source, set(cell.metadata.tags)))
            elif cell.cell_type == "code" and "parameters" not in cell.metadata.tags:
                start = len(blocks)
                exec(compile(cell.source, "<the cases chapter>", "exec"), names)
                if ends := [one for one in blocks[start:] if isinstance(one, Text) and one.ends_chapter]:
                    return [*blocks[:start], ends[0]], answer  # as in a book, the reason replaces the cell
    except SystemExit as error:
        raise session.exited("The page", str(error)) from error
    finally:
        session.running = None
    return blocks, answer
