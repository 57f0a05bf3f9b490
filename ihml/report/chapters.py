"""Which chapters a book has, and each one's notebook before it runs."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ihml.core.errors import IhmlError, quoted, require_choice
from ihml.report.resources import TEMPLATES
from ihml.report.settings import AUDIENCES, Settings, read_text

MAIN, METHODS = "The model", "The methods"
PARTS = {
    MAIN: ("model-and-data", "performance", "decisions", "features", "cases", "groups", "checks"),
    METHODS: (
        *("idea", "inside", "permutation", "partial-dependence", "ice", "interactions"),
        *("lime", "shapley", "break-down", "final-thoughts"),
    ),
    "The record": ("statements", "reproducibility", "references"),
}
BUILT_IN = ("summary", *(slug for part in PARTS.values() for slug in part))
COMPARING = ("changes", "changes-scores", "changes-rows", "changes-reasons", "changes-else")
# These sum up what the others have computed, so they run after them wherever they stand in the book.
RUN_LAST = ("final-thoughts", "features", "checks", "summary", "reproducibility")
TAKEN = ("index", "report", "search", "genindex")  # names of the book's own pages
SUFFIXES = (".ipynb", ".py")
CITES = re.compile(r"\{cite|references\.bib#")
KERNELSPEC = {"name": "python3", "display_name": "Python 3", "language": "python"}


@dataclass(frozen=True)
class Chapter:
    slug: str
    template: Path
    page: str  # "index" for the first page, else the slug
    part: str | None  # None for an author's own

    @property
    def own(self) -> bool:
        return self.template.parent != TEMPLATES

    @property
    def turn(self) -> int:
        return RUN_LAST.index(self.slug) if self.slug in RUN_LAST else -1


def templates_of(settings: Settings) -> dict[str, Path]:
    """By each chapter's name, in reading order, with the summary first."""
    templates = [template_for(name, settings.templates) for name in settings.chapters or by_default(settings)]
    slugs = [re.sub(r"[^\w]+", "-", template.stem.lower()).strip("-") for template in templates]
    clashes = [slug for slug, count in Counter([*slugs, *TAKEN, ""]).items() if count > 1]
    if clashes:
        raise IhmlError(
            f"The chapter name {quoted(clashes)} is used twice, or by the book itself. Change it."
        )
    return dict(sorted(zip(slugs, templates, strict=True), key=lambda pair: pair[0] != "summary"))


def chapters_of(settings: Settings) -> list[Chapter]:
    """With the references, if any chapter cites one."""
    found = templates_of(settings)
    if any(CITES.search(read_text(template, "chapter")) for template in found.values()):
        found.setdefault("references", template_for("references", settings.templates))
    parts = {slug: part for part, slugs in PARTS.items() for slug in slugs}
    return [
        Chapter(slug, found[slug], slug if place else "index", parts.get(slug))
        for place, slug in enumerate(found)
    ]


def for_the_model(chapters: Sequence[Chapter], idle: Sequence[str], leading: Sequence[str]) -> list[Chapter]:
    """Without the ``idle`` chapters, and with the ``leading`` methods moved to before the features."""
    moved = [replace(one, part=MAIN) for one in chapters if one.slug in leading]
    others = [one for one in chapters if one.slug not in (*idle, *leading)]
    return [one for other in others for one in ([*moved, other] if other.slug == "features" else [other])]


def by_default(settings: Settings) -> list[str]:
    if settings.previous:
        return [*COMPARING, "reproducibility"]
    review = settings.review
    wanted = {
        "groups": bool(review.groups or review.directions),
        "statements": settings.audience == "review" or bool(settings.statements.options),
    }
    model, methods, record = PARTS.values()
    slugs = {
        "teaching": ("summary", *methods, *model, *record),
        "review": ("summary", *model, "statements", *methods, *record[1:]),  # its methods are an appendix
    }.get(settings.audience, BUILT_IN)
    return [slug for slug in slugs if wanted.get(slug, True)]


def in_parts(chapters: Sequence[Chapter]) -> dict[str, list[Chapter]]:
    """An author's own chapter joins the part that it stands in. Empty if the order mixes the parts."""
    known = [one.part for one in chapters]
    if (
        "statements" in (slugs := [one.slug for one in chapters])
        and METHODS in known[slugs.index("statements") :]
    ):
        known[slugs.index("statements")] = None
    current, parts = next(filter(None, known), ""), dict[str, list[Chapter]]()
    for chapter, part in zip(chapters, known, strict=True):
        if part not in (None, current) and part in parts:
            return {}
        parts.setdefault(current := part or current, []).append(chapter)
    return parts if len(parts) > 1 else {}


def template_for(name: str, overrides: str | None) -> Path:
    if Path(name).suffix:
        require_choice("kind of template", Path(name).suffix, SUFFIXES)
        return Path(name)
    if overrides and not Path(overrides).is_dir():
        raise IhmlError(f"There is no templates folder {overrides}. `ihml init --templates` writes one.")
    own = (
        {file.stem: file for end in SUFFIXES for file in Path(overrides).glob(f"*{end}")} if overrides else {}
    )
    require_choice("chapter", name, [*BUILT_IN, *COMPARING, *own])
    return own.get(name, TEMPLATES / f"{name}.py")


def read_template(template: Path, audience: str | None = None) -> Any:
    """The notebook, without the cells that are tagged for other audiences only."""
    import jupytext

    text = read_text(template, "chapter")
    try:
        notebook = jupytext.reads(text, "ipynb" if template.suffix == ".ipynb" else "py:percent")
    except ValueError as error:
        raise IhmlError(f"The chapter {template} is not a notebook: {error}") from None
    notebook.metadata.clear()
    notebook.metadata["kernelspec"] = KERNELSPEC
    notebook.nbformat_minor = 5
    for position, cell in enumerate(notebook.cells):
        cell.id = f"cell-{position}"
        cell.metadata = {"tags": cell.metadata.get("tags", [])}
    if audience:
        others = set(AUDIENCES) - {audience}
        notebook.cells = [
            cell
            for cell in notebook.cells
            if audience in cell.metadata.tags or others.isdisjoint(cell.metadata.tags)
        ]
    return notebook
