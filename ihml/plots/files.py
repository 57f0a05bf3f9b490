"""A figure as an SVG or PNG file."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_svg import FigureCanvasSVG, RendererSVG
from matplotlib.figure import FigureBase
from matplotlib.textpath import text_to_path
from PIL import Image

from ihml.plots.look import styled

DOTS_PER_INCH, POINTS_PER_INCH = 180, 72
FONTS = "'Source Sans 3', Carlito, Calibri, sans-serif"


text_size = lru_cache(1 << 14)(text_to_path.get_text_width_height_descent)


class Renderer(RendererSVG):
    """Measures each text once for all figures."""

    def get_text_width_height_descent(self, s: str, prop: Any, ismath: Any) -> Any:
        return text_size(s, prop.copy(), ismath)


class Canvas(FigureCanvasSVG):
    """Lays a figure out with the renderer that draws it. ``savefig`` would draw everything twice."""

    def svg(self) -> str:
        stream, (width, height) = io.StringIO(), self.figure.get_size_inches()
        self.figure.set_dpi(POINTS_PER_INCH)
        vectors = Renderer(width * POINTS_PER_INCH, height * POINTS_PER_INCH, stream, image_dpi=DOTS_PER_INCH)
        self.renderer = MixedModeRenderer(self.figure, width, height, DOTS_PER_INCH, vectors)
        self.figure.draw(self.get_renderer())
        vectors.finalize()
        return stream.getvalue()

    def get_renderer(self) -> Any:
        return self.renderer


@contextmanager
def on_canvas[T: FigureCanvasBase](figure: Any, kind: type[T]) -> Iterator[T]:
    """The figure gets its own canvas and resolution back."""
    canvas, dpi = figure.canvas, figure.dpi
    try:
        yield kind(figure)
    finally:
        figure.set_canvas(canvas)
        figure.set_dpi(dpi)


@styled
def save(figure: Any, file: Path) -> None:
    """As SVG; and given a ``.png``, as that too."""
    file.with_suffix(".svg").write_bytes(as_svg(figure).encode())
    if file.suffix == ".png":
        figure.set_layout_engine("none")
        file.write_bytes(as_png(figure))


def as_svg(figure: Any) -> str:
    """Without a background, so that it suits a light page and a dark one."""
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        # The browser has the glyphs that the font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        for ground in grounds(figure):
            stack.callback(ground.set_visible, ground.get_visible())
            ground.set_visible(False)
        return tidied(stack.enter_context(on_canvas(figure, Canvas)).svg())


def grounds(holder: Any) -> Iterator[Any]:
    """The backgrounds of a figure or of axes, and of all that it holds."""
    yield holder.patch
    for child in holder.get_children():
        if isinstance(child, Axes | FigureBase):
            yield from grounds(child)


@styled
def as_png(figure: Any) -> bytes:
    with on_canvas(figure, FigureCanvasAgg) as canvas:
        figure.set_dpi(DOTS_PER_INCH)
        canvas.draw()
        picture, stream = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"), io.BytesIO()
    picture.save(stream, "png", dpi=(DOTS_PER_INCH, DOTS_PER_INCH), compress_level=3)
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
