"""Save figures. Drawing is much of a build's time, so forked copies share it."""

import io
import os
import re
import warnings
from collections import deque
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from ihml.plots.look import styled
from ihml.report.run.forks import forked, usable_cores

DOTS_PER_INCH = 180
FONTS = "'Source Sans 3', Carlito, Calibri, sans-serif"


@styled
def save(figure: Any, file: Path) -> None:
    """As SVG; and given a ``.png``, as that too."""
    stream = io.StringIO()
    with warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Glyph .* missing|Matplotlib currently does not support"
        )  # the browser has it
        figure.savefig(stream, format="svg", dpi=DOTS_PER_INCH, transparent=True)
    file.with_suffix(".svg").write_bytes(tidied(stream.getvalue()).encode())
    if file.suffix == ".png":
        figure.set_layout_engine("none")
        file.write_bytes(as_png(figure))


@styled
def as_png(figure: Any) -> bytes:
    """``savefig`` would draw everything twice, the first time to lay it out."""
    own_canvas, own_dpi, canvas, stream = figure.canvas, figure.dpi, FigureCanvasAgg(figure), io.BytesIO()
    figure.set_dpi(DOTS_PER_INCH)
    canvas.draw()
    picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    picture.save(stream, "png", dpi=(DOTS_PER_INCH, DOTS_PER_INCH), compress_level=3)
    figure.set_canvas(own_canvas)
    figure.set_dpi(own_dpi)
    return stream.getvalue()


def tidied(svg: str) -> str:
    """Fit to stand inside a page: no date, no style sheet, no names of groups, and one font.

    Only tags are touched. Users' text stands between them, and holds no bare ``<``.
    """

    def tag(found: re.Match[str]) -> str:
        text = re.sub(r"^<g id=\"[^\"]*\"", "<g", found[0])
        text = re.sub(
            r"font: (\d00 )?([\d.]+px) '[^;\"]*",
            lambda font: f"font-weight: {font[1] or 400}; font-size: {font[2]}",
            text,
        )
        text = re.sub(r"font-family: 'Source Sans 3'[^;\"]*;? ?", "", text)
        return re.sub(r"\s+", " ", re.sub(r"(\.\d{3})\d+", r"\1", text))

    body = re.sub(
        r"<metadata>.*?</metadata>|<defs>\s*<style.*?</defs>", "", svg[svg.index("<svg") :], flags=re.S
    )
    body = re.sub(r"(?<=>)\n\s*(?=<)", "", re.sub(r"<[^>]+>", tag, body))
    return body.replace("<svg ", f'<svg font-family="{FONTS}" stroke-linejoin="round" ', 1)


class Painter:
    def __init__(self, n_jobs: int | None) -> None:
        self.room = usable_cores(n_jobs)
        self.under_way: deque[tuple[int, Any, Path]] = deque()
        self.warm = False

    def paint(self, figure: Any, file: Path) -> None:
        if self.room == 1 or not self.warm:  # the first figure fills caches that every copy inherits
            self.warm = True
            save(figure, file)
            return
        self.wait(leave=self.room - 1)
        self.under_way.append((forked(lambda: save(figure, file)), figure, file.resolve()))

    def wait(self, leave: int = 0) -> None:
        while len(self.under_way) > leave:
            child, figure, file = self.under_way.popleft()
            if os.waitpid(child, 0)[1]:
                save(figure, file)  # here, its error can be seen
