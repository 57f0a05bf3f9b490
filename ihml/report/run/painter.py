"""Save figures. Drawing is much of a build's time, so forked copies share it."""

import io
import os
from collections import deque
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from ihml.plots.look import styled
from ihml.report.run.forks import forked, usable_cores

DOTS_PER_INCH = 180


@styled
def save(figure: Any, file: Path | io.BytesIO) -> None:
    """``savefig`` would draw everything twice, the first time to lay it out."""
    own_canvas, own_dpi, canvas = figure.canvas, figure.dpi, FigureCanvasAgg(figure)
    figure.set_dpi(DOTS_PER_INCH)
    canvas.draw()
    picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    picture.save(file, "png", dpi=(DOTS_PER_INCH, DOTS_PER_INCH), compress_level=3)
    figure.set_canvas(own_canvas)
    figure.set_dpi(own_dpi)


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
