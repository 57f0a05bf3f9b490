"""Where a chapter's blocks and files go: into a build, into Jupyter, or to the console."""

import base64
import re
import sys
from pathlib import Path
from typing import Any

from ihml.core.errors import IhmlError
from ihml.core.wording import sentences
from ihml.plots.files import as_png
from ihml.report.blocks import KEY, Block, Box, Figure, Fold, Table
from ihml.report.folder.manifest import MANIFEST
from ihml.report.markdown import escape
from ihml.report.render.plain import as_markdown
from ihml.report.run import session
from ihml.report.run.painter import Painter
from ihml.report.settings import Settings


def in_jupyter() -> bool:
    return "IPython" in sys.modules and sys.modules["IPython"].get_ipython() is not None


def display(data: dict[str, str], block: Block | None) -> None:
    from IPython.display import display

    display(data, raw=True, metadata={KEY: block and block.model_dump()})


class Page:
    def __init__(self, settings: Settings) -> None:
        self.pictures = "png" if {"png", "docx"} & {*settings.formats} else "svg"
        self.painter = (session.running and session.running.painter) or Painter()
        self.folds: list[Fold] = []  # those that are open, the innermost last
        self.labels: set[str] = set()  # of the figures and tables so far, for links to them
        self.exported: set[str] = set()
        self.said: set[str] = set()  # the computed sentences of the chapter so far

    def unsaid(self, text: str) -> str:
        """Those of the sentences that the chapter has not had yet."""
        new = [one for one in sentences(text) if one not in self.said]
        self.said.update(new)
        return " ".join(new)

    def show(self, block: Block, picture: bytes | None = None) -> None:
        if isinstance(block, Figure | Table | Box) and block.name:
            self.labels.add(f"{block.kind}-{block.name}")
        if picture is not None:
            display({"image/png": base64.b64encode(picture).decode()}, None)
        if self.folds:
            self.folds[-1].blocks.append(block)
            return
        if session.running and session.running.blocks is not None:
            session.running.blocks.append(block)
            return
        # Outside a build, a figure's picture is at hand, and the file of that name may be another's.
        markdown = (
            escape(block.caption) if isinstance(block, Figure) and not session.running else as_markdown(block)
        )
        if in_jupyter():
            display({"text/markdown": str(markdown)}, block)
        else:
            print(re.sub(r"\\(.)", r"\1", markdown), end="\n\n")

    def draw(self, block: Figure, figure: Any) -> None:
        import matplotlib.pyplot as plt

        if session.running or in_jupyter():
            plt.close(figure)
        else:
            figure.show(warn=False)
        if file := self.place("figures", block.name, self.pictures):
            self.painter.paint(figure, file)
        picture = as_png(figure) if not session.running and in_jupyter() else None
        self.show(block, picture)

    def place(self, folder: str, name: str, ending: str) -> Path | None:
        """By hand, a chapter writes beside its own folder, unless a finished report is there."""
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", name):
            raise IhmlError(f"{name!r} cannot name a figure or table. Use small letters, digits and hyphens.")
        report = session.running.folder if session.running else Path("..")
        if (report / MANIFEST).exists():
            return None
        (report / folder).mkdir(exist_ok=True)
        return report / folder / f"{name}.{ending}"
