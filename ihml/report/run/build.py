"""From settings to a finished folder."""

from __future__ import annotations

import errno
import os
import shutil
import sys
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ihml.core.errors import IhmlError
from ihml.core.wording import one_line
from ihml.report.chapters import Chapter, chapters_of, for_the_model, read_template
from ihml.report.folder.manifest import read_manifest, write_manifest
from ihml.report.folder.sources import (
    SHIPPED,
    files,
    public_names,
    public_settings,
    require_inputs,
    settings_text,
)
from ihml.report.folder.staging import keep_given, staging
from ihml.report.render.process import Renderer, require_extras, started_renderer, write_sources
from ihml.report.render.single import Cover
from ihml.report.run.answers import key_file, take_answers, write_key
from ihml.report.run.kernel import Kernel, started_kernel
from ihml.report.run.memory import require_room
from ihml.report.run.progress import Meter, progress
from ihml.report.run.session import Session
from ihml.report.settings import Settings

if TYPE_CHECKING:
    from ihml.methods.method import Explainers


class ChecksFlagged(IhmlError):
    """The report was written, and a check named in ``fail_on`` is flagged or could not run."""


def build_report(
    ex: Explainers, out: str | os.PathLike[str] = "report", *, test: Any = None, **settings: Any
) -> Path:
    """Write the book for one model or several.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The models, on the same rows. They are left unchanged.
    out : str or path, default "report"
        The folder to write.
    test : tuple, table or dict, optional
        Held-out rows as ``(X, y)``, or as one table that holds the target too; or several of these by name.
    **settings : dict
        The settings of ``report.yml``. The keys of a section may be given directly, as in ``rows=[12]``.

    Returns
    -------
    pathlib.Path
        The book's first page.

    Notes
    -----
    The chapters run in another process. Classes and functions that the calling script or notebook defines are
    sent along with the model.

    References
    ----------
    .. [1] Boehmke, B. and Greenwell, B. (2019). Hands-On Machine Learning with R, chapter 16.

    Examples
    --------
    >>> import ihml
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> ex = ihml.Explainer(LinearRegression().fit(X, y), X, y)
    >>> ihml.build_report(ex, "diabetes", chapters=["performance"]).name
    'index.html'
    """
    from ihml.report.run.handover import ship

    chosen, shipment = ship(ex, test, settings)
    return build(chosen, Path(out), shipment=shipment)


def build(settings: Settings, out: Path, *, quiet: bool = False, shipment: bytes | None = None) -> Path:
    """Build the report into ``out``, and return the page to open."""
    chapters = chapters_of(settings)
    if any(chapter.own for chapter in chapters):
        listed = [str(chapter.template) if chapter.own else chapter.slug for chapter in chapters]
        settings = settings.model_copy(update={"chapters": listed})
    require_inputs(settings)
    require_extras(settings.formats, settings.document.word_template)
    require_room()
    out, answers = out.expanduser().resolve(), list[str]()
    key = key_file(settings.teaching.key, out) if settings.teaching.key else None
    try:
        with staging(out) as staged, progress(quiet) as meter:
            facts = write_book(
                Session(settings, parameters(settings), staged, shipment), chapters, answers, meter
            )
            keep_given(public_names(settings), out, staged)
            write_manifest(staged, {"seed": settings.seed, **facts})
        if key:
            write_key(key, settings.heading, answers)
    except OSError as error:
        mend = "Free some space" if error.errno == errno.ENOSPC else "Mend that, or use another folder"
        raise IhmlError(f"Cannot write the report to {out}: {error.strerror or error}. {mend}.") from error
    gate(settings.fail_on, out)
    return out / "index.html"


def write_book(
    session: Session, chapters: Sequence[Chapter], answers: list[str], meter: Meter
) -> dict[str, Any]:
    """Fill the session's folder and ``answers``, and return what the manifest says of the run."""
    settings, staged = session.settings, session.folder
    meter.stage("Loading the model and data")
    for name in ("notebooks", "figures", "tables"):
        (staged / name).mkdir()
    (staged / "report.yml").write_bytes(settings_text(settings).encode())
    with started_kernel(session) as kernel, started_renderer(staged, settings.formats) as renderer:
        kernel.start_loading()
        read = {chapter.slug: read_template(chapter.template, settings.audience) for chapter in chapters}
        kernel.finish_loading()
        if not settings.chapters:
            plan = kernel.evaluate(f"{kernel.book}._plan()", "Loading the model and data")
            chapters = for_the_model(chapters, **plan)
        notebooks = {chapter: read[chapter.slug] for chapter in chapters}
        write_sources(staged / "notebooks", settings.heading, list(notebooks))
        facts = run_chapters(kernel, renderer, notebooks, answers, meter)
        meter.stage("Rendering the pages")
        renderer.write(cover_of(settings, facts["inputs"]))
        kernel.stop()
        renderer.finish()
    if settings.keep_inputs:
        withheld = {file for role, file in files(settings) if role == "chapter" and settings.teaching.key}
        for file, name in public_names(settings).items():
            if file in withheld:  # a template holds its answers
                continue
            (staged / "inputs" / name).parent.mkdir(parents=True, exist_ok=True)
            if session.shipment and name == SHIPPED:
                (staged / "inputs" / name).write_bytes(session.shipment)
            else:
                (shutil.copytree if file.is_dir() else shutil.copyfile)(file, staged / "inputs" / name)
    return facts


def cover_of(settings: Settings, inputs: Sequence[Mapping[str, str]]) -> Cover:
    document = settings.document
    facts = {label.capitalize(): fact for label, fact in document.options.items() if label != "word_template"}
    for one in (one for one in inputs if one["role"].endswith("model")):
        label = one["role"].capitalize() + f" “{one['model']}”" * bool(one["model"] and not settings.previous)
        facts[label] = f"{one['name']}, SHA-256 {one['sha256'][:16]}"
    title = one_line(settings.heading)
    header = " · ".join(
        filter(
            None,
            [
                textwrap.shorten(title, 70, placeholder="…"),
                document.version and f"version {document.version}",
                document.date,
            ],
        )
    )
    return Cover(title, facts, header, settings.audience == "review", document.word_template)


def parameters(settings: Settings) -> dict[str, Any]:
    """What papermill injects, with paths as seen from the report's notebooks."""
    public = public_settings(settings, "../inputs")
    return {
        "config": "../report.yml",
        "model": public["models"],
        "data": public["data"]["train"],
        "target": settings.data.target,
        "settings": {"audience": settings.audience},
    }


def run_chapters(
    kernel: Kernel, renderer: Renderer, notebooks: dict[Chapter, Any], answers: list[str], meter: Meter
) -> dict[str, Any]:
    """Execute and save every notebook, and return what the manifest says of the run."""
    import nbformat

    from ihml.report.run.notebooks import exported

    settings, staged = kernel.session.settings, kernel.session.folder
    meter.expect(sum(1 + sum(cell.cell_type == "code" for cell in one.cells) for one in notebooks.values()))
    in_turn = sorted(notebooks, key=lambda chapter: chapter.turn)
    # An author's chapter may show any file of the book, so it is read once all are there.
    late = [chapter.page for chapter in in_turn if chapter.own]
    renderer.expect([chapter.page for chapter in in_turn if not chapter.own] + late)
    for chapter in in_turn:
        meter.stage(f"Running {chapter.slug}")
        executed = kernel.run(notebooks[chapter], chapter.slug, meter.step)
        kept = exported(executed, chapter, settings.audience)
        answers += take_answers(kept) if settings.teaching.key else ()
        text = nbformat.writes(kept).replace("<", "\\u003c")  # safe even where a viewer inlines the JSON
        (staged / "notebooks" / f"{chapter.page}.ipynb").write_bytes(f"{text}\n".encode())
        if not chapter.own:
            renderer.read(chapter.page)
    kernel.evaluate(f"{kernel.book}._page.painter.wait()", "Saving the figures")
    renderer.read(*late)
    if settings.fail_on:  # the checks run even in a book that does not show them
        kernel.evaluate(f"len({kernel.book}.findings.table)", "Running the checks")
    return kernel.evaluate(f"{kernel.book}.provenance()", "Hashing the inputs")


def gate(fail_on: Sequence[str], out: Path) -> None:
    """A named check passes only if it ran. `any` is for whichever checks apply, and names the others."""
    findings = read_manifest(out).get("findings", []) if fail_on else []
    watched = [one for one in findings if {"any", one["check"]} & {*fail_on}]
    flagged = dict.fromkeys(one["check"] for one in watched if one["status"] == "flagged")
    skipped = {one["check"]: one["evidence"] for one in watched if one["status"] == "not run"}
    if unnamed := [name for name in skipped if name not in fail_on]:
        print(f"These checks could not run, and do not count: {', '.join(unnamed)}.", file=sys.stderr)
    faults = [f"Flagged: {', '.join(flagged)}."] * bool(flagged)
    faults += [f"The check {name} has not passed. {why}" for name, why in skipped.items() if name in fail_on]
    if faults:
        raise ChecksFlagged(f"{' '.join(faults)} See {out / 'index.html'}")
