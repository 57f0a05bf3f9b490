"""LIME's local models: of rows, of a text and of an image."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd
from numpy.typing import NDArray

from ihml.core.errors import require_count
from ihml.core.rows import Ints
from ihml.core.thresholds import LEAST_STABILITY, POOR_FIT, ROWS_PER_FEATURE
from ihml.core.wording import listed, percent
from ihml.results.attributions import MOST_ROWS_TOLD, RowResult, SelectionPart, row_by_row

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ihml.plots.waterfalls import Bars


@dataclass(frozen=True, kw_only=True)
class LimePart(SelectionPart):
    fit: pd.DataFrame  # a line for each row
    features: Sequence[str]  # all that could have been selected
    amount = "weight"

    def case_name(self, place: int) -> str:
        return self.subject.labels.row(self.rows[place])

    def ranking_at(self, place: int) -> pd.DataFrame:
        """What LIME leaves out may be as large as the least that it keeps. A slope's sign is no direction."""
        kept = super().ranking_at(place)
        kept["sign"] *= pd.notna(self.fit["n_bins"].iat[place])
        return kept.reindex(self.features).fillna({"size": 0.0, "noise": kept["size"].min(), "sign": 0.0})

    def verdict(self, place: int) -> str:
        """Completes "The local model"."""
        fit, lines = self.fit.iloc[place], self.leading(place)
        if fit["effective_size"] < max(2, ROWS_PER_FEATURE * len(self.lines(place))):
            return "rests on too few neighbours to be trusted: widen the kernel"
        if lines.empty or math.isnan(fit["r2"]):
            return "is flat"
        if fit["r2"] < POOR_FIT:
            return f"fits poorly (R² under {POOR_FIT:g}), so its weights should not be quoted"
        if fit["stability"] < LEAST_STABILITY:
            return "changes from one draw to the next, so its weights should not be quoted"
        terms = listed(
            f"{condition} ({self.subject.amount(weight, signed=True)})"
            for condition, weight in lines[["condition", "weight"]].to_numpy()
        )
        return f"reproduces {percent(fit['r2'])} of the variation (R²), and leans most on {terms}"

    def reading(self, place: int) -> str:
        return (
            f"Around {self.case_name(place)}, the local model of the {self.subject.quantity} "
            f"{self.verdict(place)}."
        )

    def bars(self, place: int, title: str, top: int) -> Bars:
        from ihml.plots.waterfalls import Bars

        require_count("top", top)
        fit, amount = self.fit.iloc[place], self.subject.amount
        note = "" if math.isnan(fit["r2"]) else f"R² {fit['r2']:.2f}; "
        note += f"local model {amount(fit['local_prediction'])}, real model {amount(fit['prediction'])}"
        return Bars(title, note, self.subject, self.lines(place).set_index("condition")["weight"][:top])


@dataclass(frozen=True, kw_only=True)
class TextPart(LimePart):
    text: str

    def case_name(self, place: int) -> str:
        return "this text"


@dataclass(frozen=True, kw_only=True)
class ImagePart(LimePart):
    image: NDArray[Any]
    segments: Ints

    def case_name(self, place: int) -> str:
        return "this image"


class LocalModels[LimeType: LimePart](RowResult[LimeType]):
    title = "LIME"

    @property
    def fit(self) -> pd.DataFrame:
        """How well each local model fits, and the settings used, as a DataFrame.

        Its columns include r2, intercept, local_prediction, prediction (the real model's), effective_size (of
        the weighted neighbours) and stability (the share of the weight on features that a refit selects too).
        """
        return self._stacked([part.fit for part in self.parts])

    @property
    def sound(self) -> bool:
        """Whether no local model has an R² under 0.25 or a stability under 0.6."""
        # A neighbourhood in which the prediction never changes has no R², and nothing to get wrong.
        return not ((self.fit["r2"] < POOR_FIT) | (self.fit["stability"] < LEAST_STABILITY)).any()

    def _describe(self, part: LimePart) -> str:
        return " ".join(row_by_row(part, LimePart.reading))

    def _contrast(self, part: LimePart, other: LimePart) -> str:
        places = range(min(len(other.rows), MOST_ROWS_TOLD))
        told = "; ".join(f"around {other.case_name(place)} {other.verdict(place)}" for place in places)
        return f"In {other.subject.model}, the local model {told}."


class Lime(LocalModels[LimePart]):
    """What `lime` returns."""

    def plot(self, ax: Axes | None = None, *, row: int | Sequence[int] | None = None, top: int = 15) -> Axes:
        """Draw the weights as bars, with a panel for each row.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        row : int or list of int, optional
            The explained rows to draw. By default, the first eight.
        top : int
            How many to show, largest first.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        from ihml.plots.waterfalls import weight_bars

        drawn = [part.bars(place, title, top) for part, place, title in self._panels(row)]
        return weight_bars(ax, drawn, "local weight on the")


class LimeText(LocalModels[TextPart]):
    """What `lime_text` returns."""

    def plot(self, ax: Axes | None = None, *, top: int = 15) -> Axes:
        """Draw the text with its words marked, above their weights.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        top : int
            How many to show, largest first.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        from ihml.plots.media import marked_text

        (part,) = self.parts
        weights = dict(zip(part.table["feature"], part.table["weight"], strict=True))
        return marked_text(ax, part.text, weights, part.bars(0, "", top))


class LimeImage(LocalModels[ImagePart]):
    """What `lime_image` returns."""

    @property
    def segments(self) -> Ints:
        """The segment of each pixel."""
        return self.parts[0].segments.copy()

    def plot(self, ax: Axes | None = None, *, top: int = 15) -> Axes:
        """Draw the image with its leading segments tinted and numbered, beside their weights.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        top : int
            How many to show, largest first.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        from ihml.plots.media import marked_image

        (part,) = self.parts
        weights = dict(zip(part.table["feature"].astype(int)[:top], part.table["weight"], strict=False))
        return marked_image(ax, part.image, part.segments, weights, part.bars(0, "", top))
