"""Jupyter Book, in a process of its own, which reads each chapter as soon as it has run."""

import contextlib
import gc
import importlib
import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from ihml.core.errors import IhmlError
from ihml.core.wording import one_line
from ihml.report.chapters import Chapter, in_parts
from ihml.report.render import single
from ihml.report.render.single import Cover
from ihml.report.resources import BOOK, BOOK_CONFIG
from ihml.report.watchdog import start_watchdog

EXTRAS = {"pdf": ("weasyprint",), "docx": ("pypandoc", "docx")}
# What Sphinx would import only once it has its sources.
LOADED_LATE = ("pydata_sphinx_theme", "sphinx.builders.html", "IPython.lib.lexers", "myst_nb.sphinx_ext")
# So that builds are the same bytes: one date for PDF and Word files, and none of the user's own settings.
ENVIRONMENT = {
    "PYTHONHASHSEED": "0",
    "SOURCE_DATE_EPOCH": "1704067200",
    "DOCUTILSCONFIG": "",
    "NO_COLOR": "1",
}


def require_extras(formats: Sequence[str], word_template: str | None) -> None:
    if (
        word_template
        and "docx" in formats
        and not (zipfile.is_zipfile(word_template) and word_template.lower().endswith(".docx"))
    ):
        raise IhmlError(f"{word_template} is not a .docx file. Save the template as one from Word.")
    for extra in formats:
        if not all(map(importlib.util.find_spec, EXTRAS.get(extra, ()))):
            raise IhmlError(f"The format {extra} needs an extra: pip install 'ihml[{extra}]'")


def write_sources(folder: Path, title: str, chapters: Sequence[Chapter]) -> None:
    """What Jupyter Book needs beside the notebooks."""
    config = {"title": one_line(title), **yaml.safe_load(BOOK_CONFIG.read_text(encoding="utf-8"))}
    contents: dict[str, Any] = {"format": "jb-book", "root": "index"}
    if parts := in_parts(chapters[1:]) or ({"": list(chapters[1:])} if chapters[1:] else {}):
        contents["parts"] = [
            {"caption": part or None, "numbered": 2, "chapters": [{"file": one.page} for one in own]}
            for part, own in parts.items()
        ]
    for name, tree in {
        "_config.yml": config,
        "_toc.yml": contents,
    }.items():
        (folder / name).write_bytes(yaml.safe_dump(tree, sort_keys=False).encode())
    shutil.copyfile(BOOK / "references.bib", folder / "references.bib")


class Renderer:
    """Tells the process, a line at a time: which pages will come, each as it is saved, and last the cover."""

    def __init__(self, process: subprocess.Popen[str], staged: Path) -> None:
        self.process, self.staged = process, staged

    def _tell(self, message: Any) -> None:
        assert self.process.stdin
        with contextlib.suppress(OSError):  # it has failed, and `finish` says why
            os.write(self.process.stdin.fileno(), f"{json.dumps(message)}\n".encode())

    def expect(self, pages: Sequence[str]) -> None:
        for page in pages:  # Sphinx lists its sources before it reads any
            (self.staged / "notebooks" / f"{page}.ipynb").touch()
        self._tell(pages)

    def read(self, *pages: str) -> None:
        for page in pages:
            self._tell(page)

    def write(self, cover: Cover) -> None:
        """Once the figures are saved."""
        self._tell(cover)

    def finish(self) -> None:
        said, _ = self.process.communicate()
        if self.process.returncode:
            lines = re.findall(r"^(?:.*(?:WARNING|ERROR|CRITICAL):|\w*Error\b).*", said, re.MULTILINE)
            cause = "\n".join(list(dict.fromkeys(lines))[:5]).replace(f"{self.staged}{os.sep}", "")
            error = IhmlError(f"The pages could not be rendered.\n{cause or said[-500:]}".strip())
            error.add_note(said)
            raise error


@contextlib.contextmanager
def started_renderer(staged: Path, formats: Sequence[str]) -> Iterator[Renderer]:
    with (
        subprocess.Popen(
            [sys.executable, "-X", "utf8", "-P", "-m", __name__, str(staged), *formats],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | ENVIRONMENT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,  # so that pandoc is killed with it
        ) as process,
        start_watchdog(process.pid) as watchdog,
    ):
        try:
            yield Renderer(process, staged)
        finally:
            if process.poll() is not None:
                watchdog.kill()
            process.kill()


def told() -> Any:
    if not (line := sys.stdin.readline()):
        sys.exit(1)  # the build has gone
    return json.loads(line)


def keep_step(coming: list[str], cover: list[Any], app: Any) -> None:
    """Sphinx reads the pages as they come, and writes none before it has the ``cover``."""

    def await_page(app: Any, env: Any, page: str) -> None:
        while page in coming:
            coming.remove(told())

    app.connect("env-before-read-docs", lambda app, env, pages: pages.sort(key=coming.index))
    app.connect("env-purge-doc", await_page)
    app.connect("env-updated", lambda *_: cover.extend(told()), priority=900)


def main(staged: Path, formats: Sequence[str]) -> int:
    gc.disable()  # the process is short, and Sphinx keeps nearly all that it makes
    from jupyter_book.sphinx import build_sphinx

    for module in yaml.safe_load(BOOK_CONFIG.read_text(encoding="utf-8"))["sphinx"]["config"]["extensions"]:
        importlib.import_module(module)
    for module in LOADED_LATE:
        importlib.import_module(module)
    coming, cover = told(), list[Any]()
    sources, articles = staged / "notebooks", dict[str, str]()
    failed = build_sphinx(
        sources,
        staged,
        noconfig=True,
        path_config=sources / "_config.yml",
        confoverrides={
            "external_toc_path": str(sources / "_toc.yml"),
            "latex_individualpages": False,
            "ihml_articles": articles,
            "ihml_on_start": partial(keep_step, coming, cover),
        },
        quiet=True,
        warningiserror=True,
        keep_going=True,
    )
    if not failed:
        single.write(staged, articles, formats, Cover(*cover))
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
