"""Save figures. Drawing is much of a build's time, so a second process shares it."""

import io
import pickle
import re
import subprocess
import sys
import warnings
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from ihml.plots.look import styled

DOTS_PER_INCH = 180
MOST_WAITING = 8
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
    """Hands figures to a helper, which ends when its input does. What that cannot draw is drawn here."""

    def __init__(self, *, helped: bool) -> None:
        command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        self.helper = subprocess.Popen(command, stdin=pipe, stdout=pipe) if helped else None
        self.courier = ThreadPoolExecutor(1)
        self.sent: list[tuple[Future[bool], Any, Path]] = []

    def paint(self, figure: Any, file: Path) -> None:
        self.sent = [one for one in self.sent if not (one[0].done() and one[0].result())]
        if self.helper and len(self.sent) < MOST_WAITING:
            try:
                parcel = cloudpickle.dumps((figure, file.resolve()))
            except Exception:  # an author's figure may hold anything
                save(figure, file)
            else:
                self.sent.append((self.courier.submit(self._deliver, parcel), figure, file.resolve()))
        else:
            save(figure, file)

    def _deliver(self, parcel: bytes) -> bool:
        assert self.helper and self.helper.stdin and self.helper.stdout
        try:
            self.helper.stdin.write(parcel)
            self.helper.stdin.flush()
        except OSError:
            return False
        return bool(self.helper.stdout.read(1))

    def wait(self) -> None:
        while self.sent:
            delivery, figure, file = self.sent.pop()
            if delivery.cancel() or not delivery.result():
                save(figure, file)


if __name__ == "__main__":
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        save(*pickle.load(sys.stdin.buffer))
        replies.write(b".")
        replies.flush()
