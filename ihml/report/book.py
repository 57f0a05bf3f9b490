"""The object through which a chapter reads its study and writes its page."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import matplotlib

from ihml.plots.look import style
from ihml.report.overview import Overview
from ihml.report.provenance import Provenance
from ihml.report.remarks import Remarks
from ihml.report.study import load_study


class Book(Overview, Remarks, Provenance):
    """The models, tables and settings of a report, and the means to put results on a page."""


_open: list[Book] = []


def open_book(
    config: str | Path | None = None,
    *,
    model: Any = None,
    data: str | Path | None = None,
    target: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Book:
    """Open the book that a template's parameters describe. Chapters that share a kernel share the book.

    Parameters
    ----------
    config : the path of a ``report.yml``.
    model, data, target, settings : override it. ``model`` is a path, or a dict of paths by name.
    """
    study = load_study(config, model, data, target, settings)
    if not _open or _open[0].study is not study:
        _open[:] = [Book(study)]
        matplotlib.rcParams.update(style())  # so that a chapter's own drawing has the book's look
    return _open[0]
