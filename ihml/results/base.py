"""What every method returns, and how one method serves one model, several models, or several classes."""

import functools
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from html import escape
from typing import TYPE_CHECKING, Any, ClassVar, Concatenate, ParamSpec, TypeVar

import joblib
import pandas as pd

from ihml.core.errors import IhmlError
from ihml.explainer import Explainer
from ihml.core.subject import MOST_SERIES, Subject, shared_quantity
from ihml.core.wording import numbered

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Part:
    """One model's answer for one output."""

    subject: Subject
    table: pd.DataFrame  # without the `model` and `output` columns
    rows_used: int
    seed: int
    exact: bool = True  # false once anything was sampled
    samples: Mapping[str, int] = field(default_factory=dict)  # every other sample size: {"repeats": 5}
    facts: Mapping[str, Any] = field(default_factory=dict)  # what else its plots and sentences need


@dataclass(frozen=True, repr=False, eq=False)
class Result(ABC):
    """A method's numbers, with their figure, their sentences and how they were made. Holds no model."""

    parts: tuple[Part, ...]
    title: ClassVar[str]

    @property
    def table(self) -> pd.DataFrame:
        """The numbers, as a tidy DataFrame of the caller's own."""
        return self.stacked([part.table for part in self.parts])

    @property
    def scale(self) -> str:
        return self.parts[0].subject.scale

    @property
    def exact(self) -> bool:
        return all(part.exact for part in self.parts)

    @property
    def rows_used(self) -> int:
        return min(part.rows_used for part in self.parts)

    @property
    def seed(self) -> int:
        return self.parts[0].seed

    @property
    def samples(self) -> dict[str, int]:
        return {name: size for part in self.parts for name, size in part.samples.items()}

    @property
    def part_names(self) -> list[str]:
        """What tells the parts apart, for legends and panel titles: the model, the class, or both."""
        subjects = [part.subject for part in self.parts]
        if len({subject.model for subject in subjects}) == len(subjects):
            return [subject.model for subject in subjects]
        one_model = len({subject.model for subject in subjects}) == 1
        return [str(s.output) if one_model else f"{s.model}: {s.output}" for s in subjects]

    def _drawn(self, most: int = MOST_SERIES) -> dict[str, Part]:
        """The parts for which a figure has room, by name."""
        return dict(zip(self.part_names[:most], self.parts, strict=False))

    @property
    def _quantity(self) -> tuple[str, str]:
        return shared_quantity([part.subject for part in self.parts])

    def stacked(self, tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
        """One table per part, stacked behind the columns that say whose it is."""
        pieces = []
        for part, table in zip(self.parts, tables, strict=True):
            piece = table.copy()
            if part.subject.output is not None:
                piece.insert(0, "output", part.subject.output)
            piece.insert(0, "model", part.subject.model)
            pieces.append(piece)
        return pd.concat(pieces, ignore_index=True)

    def fact(self, name: str) -> Any:
        """A part's fact; with several parts, a dict of it by part name."""
        values = [part.facts[name] for part in self.parts]
        return values[0] if len(values) == 1 else dict(zip(self.part_names, values, strict=True))

    def aggregates(self) -> pd.DataFrame:
        """The numbers without any single row of the user's data. Row-level results override this."""
        return self.table

    def summary(self) -> str:
        """Plain sentences with the numbers in them; a paragraph for each model or class."""
        paragraphs = [self.describe(part) for part in self.parts]
        if len(paragraphs) > 1:
            paragraphs = [f"{name}: {text}" for name, text in zip(self.part_names, paragraphs, strict=True)]
        return "\n\n".join(paragraphs)

    @abstractmethod
    def describe(self, part: Part) -> str: ...

    @abstractmethod
    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the result, on ``ax`` if one is given. A figure of several panels returns its first."""

    def __repr__(self) -> str:
        return f"{self.title}\n{self.summary()}\n\n{self.table.head(10)}"

    def _repr_html_(self) -> str:
        paragraphs = "".join(f"<p>{escape(text)}</p>" for text in self.summary().split("\n\n"))
        table = self.table.to_html(max_rows=12, index=False)
        return f'<div class="tex2jax_ignore mathjax_ignore"><b>{self.title}</b>{paragraphs}{table}</div>'


P = ParamSpec("P")
R = TypeVar("R", bound=Result)
Explainers = Explainer | Sequence[Explainer]


def method(compute: Callable[Concatenate[Explainer, P], R]) -> Callable[Concatenate[Explainers, P], R]:
    """Let a method of one explainer take a list too, and let a book compute each result once."""
    signature = inspect.signature(compute)

    @functools.wraps(compute)
    def public(ex: Explainers, *args: P.args, **kwargs: P.kwargs) -> R:
        explainers = as_explainers(ex)
        call = signature.bind(None, *args, **kwargs)
        call.apply_defaults()
        if call.arguments.get("scale", "") is None:
            call.arguments["scale"] = shared_scale(explainers)
        results = []
        for index, one in enumerate(explainers):
            own = [paired(value, index, len(explainers)) for value in call.args[1:]]
            run = functools.partial(compute, one, *own, **call.kwargs)
            if one.cache is None:
                results.append(run())
                continue
            known = [value if isinstance(value, Explainer) else joblib.hash(value) for value in own]
            key = (compute.__name__, *known, joblib.hash(run.keywords))
            if key not in one.cache:
                one.cache[key] = run()
            results.append(one.cache[key])
        return combine(results)

    return public


def as_explainers(ex: Explainers) -> list[Explainer]:
    explainers: list[Any] = list(ex) if isinstance(ex, list | tuple) else [ex]
    if not explainers or not all(isinstance(one, Explainer) for one in explainers):
        raise IhmlError("The first argument must be ihml.Explainer(model, X, y), or a list of them.")
    return explainers


def paired(value: Any, index: int, count: int) -> Any:
    """An argument for one of ``count`` models: of a list of explainers, such as on test data, its own."""
    if not (isinstance(value, list | tuple) and value and isinstance(value[0], Explainer)):
        return value
    if len(value) != count:
        raise IhmlError(f"Pass one explainer for each model: {count} were expected, not {len(value)}.")
    return value[index]


def shared_scale(explainers: Sequence[Explainer]) -> str:
    """Models in one figure share the response scale, unless all add up on the same link."""
    kinds = {(one.model.additive_scale, one.model.link) for one in explainers}
    return kinds.pop()[0] if len(kinds) == 1 else "response"


def combine(results: Sequence[R]) -> R:
    """Several models' results as one, with a number after any name that repeats."""
    names = numbered(result.parts[0].subject.model for result in results)
    parts = [
        replace(part, subject=replace(part.subject, model=name))
        for name, result in zip(names, results, strict=True)
        for part in result.parts
    ]
    return replace(results[0], parts=tuple(parts))
