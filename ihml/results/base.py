"""What every result has: numbers, sentences, a figure, and a record of how it was made."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from html import escape
from typing import TYPE_CHECKING, Any, ClassVar, Self

import pandas as pd

from ihml.core.choices import Scale
from ihml.core.errors import require_count
from ihml.core.subject import MOST_SERIES, Subject, series_names, shared_quantity
from ihml.core.wording import counted, listed
from ihml.results.phrases import other_leaders, row_names, rows_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SCALES = {
    "logit": "The numbers here are in log-odds: a change of +0.7 doubles the odds, and −0.7 halves them.",
    "softmax": "The numbers here are margins: the class with the largest margin is the likeliest.",
    "log": "The numbers here are logs: adding 0.1 raises the prediction by about 10%, and 0.7 doubles it.",
}


@dataclass(frozen=True)
class Part:
    """One model's answer for one output."""

    subject: Subject
    table: pd.DataFrame  # without the `model` and `output` columns
    rows_used: int
    seed: int
    exact: bool = True  # false once anything was sampled
    samples: Mapping[str, int] = field(default_factory=dict)  # every other sample size: {"repeats": 5}

    def ranking(self) -> pd.DataFrame | None:
        """By feature, the ``size`` of its importance and the ``noise`` in that; None if it ranks none."""
        return None

    def leaders(self) -> list[str]:
        """The names of the features that have any importance, the most important first."""
        ranking = self.ranking()
        sizes = (
            pd.Series() if ranking is None else ranking["size"].sort_values(ascending=False, kind="stable")
        )
        return list(map(self.subject.labels.name, sizes.index[sizes > 0]))


class Summary(str):
    """Sentences that remember which model or class each paragraph is about."""

    paragraphs: Sequence[tuple[str, str]] = ()


@dataclass(frozen=True, repr=False, eq=False)
class Result[PartType: Part](ABC):
    """A method's numbers, with their figure, their summary and a record of how they were made.

    Every result class has these members. A result is immutable and holds no model.
    """

    parts: tuple[PartType, ...]
    title: ClassVar[str]

    @property
    def table(self) -> pd.DataFrame:
        """The numbers as a new tidy DataFrame, with the column ``model`` and, for a class, ``output``."""
        return self._stacked([part.table for part in self.parts])

    @property
    def subject(self) -> Subject:
        """What the numbers are about: their ``quantity`` and ``unit``, and ``amount(value)`` to word one."""
        return self.parts[0].subject

    @property
    def scale(self) -> Scale:
        """The scale of the numbers: "response" or "link"."""
        return self.subject.scale

    @property
    def exact(self) -> bool:
        """Whether the numbers are free of sampling error."""
        return all(part.exact for part in self.parts)

    @property
    def rows_used(self) -> int:
        """How many rows the numbers rest on; with several models, the fewest."""
        return min(part.rows_used for part in self.parts)

    @property
    def seed(self) -> int:
        """The seed of the random draws."""
        return self.parts[0].seed

    @property
    def samples(self) -> dict[str, int]:
        """The other sample sizes by name, such as ``{"repeats": 5}``."""
        return {name: size for part in self.parts for name, size in part.samples.items()}

    @property
    def part_names(self) -> list[str]:
        """What tells the parts apart, for legends and panel titles: the model, the class, or both."""
        return self._names(lambda subject: subject.class_title)

    def _names(self, class_of: Callable[[Subject], str]) -> list[str]:
        subjects = [part.subject for part in self.parts]
        if len({subject.model for subject in subjects}) == len(subjects):
            return [subject.model for subject in subjects]
        one_model = len({subject.model for subject in subjects}) == 1
        return [class_of(one) if one_model else f"{one.model}: {class_of(one)}" for one in subjects]

    @property
    def _named(self) -> dict[str, PartType]:
        names = series_names(self.part_names, [part.subject for part in self.parts])
        return dict(zip(names, self.parts, strict=True))

    @property
    def _quantity(self) -> tuple[str, str]:
        return shared_quantity([part.subject for part in self.parts])

    def _stacked(self, tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
        """One table per part, stacked behind the columns that say whose it is."""
        pieces = []
        for part, table in zip(self.parts, tables, strict=True):
            piece = table.copy()
            if part.subject.output is not None:
                piece.insert(0, "output", part.subject.output)
            piece.insert(0, "model", part.subject.model)
            pieces.append(piece)
        return pd.concat(pieces, ignore_index=True)

    def _with(self, parts: Iterable[Any]) -> Self:
        return replace(self, parts=tuple(parts))

    def _each[Value](self, read: Callable[[PartType], Value]) -> Value | dict[str, Value]:
        """Something of the one part; with several, a dict of it by their names."""
        values, names = list(map(read, self.parts)), self._names(lambda subject: str(subject.output))
        return values[0] if len(values) == 1 else dict(zip(names, values, strict=True))

    def aggregates(self) -> pd.DataFrame:
        """Give the numbers without any single row of the data.

        Returns
        -------
        pandas.DataFrame
            The table itself or, where that lists rows, a summary of it.
        """
        return self.table

    def summary(self) -> str:
        """Describe the result in plain sentences.

        Returns
        -------
        str
            A paragraph on the first model, which ends with how any others differ; with several classes, one
            for each class.
        """
        by_class: dict[Any, list[PartType]] = {}
        for part in self.parts:
            by_class.setdefault(part.subject.output, []).append(part)
        paragraphs = []
        for part, *others in list(by_class.values())[:MOST_SERIES]:
            whose = [part.subject.model] * bool(others) + [part.subject.class_title] * (len(by_class) > 1)
            told = [self._describe(part), *(self._contrast(part, one) for one in others)]
            paragraphs.append((", ".join(whose), " ".join(filter(None, told))))
        if len(by_class) > MOST_SERIES:
            paragraphs.append(
                ("", f"The table has {counted(len(by_class) - MOST_SERIES, 'more class', 'more classes')}.")
            )
        summary = Summary("\n\n".join(f"{name}: {text}" if name else text for name, text in paragraphs))
        summary.paragraphs = paragraphs
        return summary

    def _contrast(self, part: Any, other: Any) -> str:
        """How another model's answer differs from the first one's."""
        model = other.subject.model
        if part.ranking() is not None:
            return other_leaders(model, part.leaders(), other.leaders(), "no feature that matters")
        text = self._describe(other)
        return f"The same holds for {model}." if text == self._describe(part) else f"For {model}: {text}"

    def scale_note(self) -> str:
        """Say how to read numbers on the link scale.

        Returns
        -------
        str
            The explanation; empty on the response scale.
        """
        return SCALES.get(self.subject.link, "") if self.scale == "link" else ""

    def sampling_note(self) -> str:
        """Say whether the numbers are exact, and on which samples they rest.

        Returns
        -------
        str
            One sentence.
        """
        rows = rows_of(self.parts[0], self.rows_used)
        if self.exact:
            return f"These numbers are exact, and rest on {rows}."
        sizes = listed([rows, *(f"{size:,} {name}" for name, size in self.samples.items())])
        return f"These numbers are approximate, and rest on {sizes} (seed {self.seed})."

    @abstractmethod
    def _describe(self, part: Any) -> str: ...

    @abstractmethod
    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the result.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """

    def _bars(self, ax: Axes | None, column: str, label: str, top: int, **style: Any) -> Axes:
        """Ranked bars of one column of every part's table."""
        from ihml.plots.bars import ranked_bars

        require_count("top", top)
        series = {
            name: part.table.assign(name=row_names(part.subject, part.table), value=part.table[column])
            for name, part in self._named.items()
        }
        return ranked_bars(ax, series, label, top=top, **style)

    def __repr__(self) -> str:
        return f"{self.title}\n{self.summary()}\n\n{self.table.head(10)}"

    def _repr_html_(self) -> str:
        paragraphs = "".join(f"<p>{escape(text)}</p>" for text in self.summary().split("\n\n"))
        table = self.table.to_html(max_rows=12, index=False)
        return f'<div class="tex2jax_ignore mathjax_ignore"><b>{self.title}</b>{paragraphs}{table}</div>'
