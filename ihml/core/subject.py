"""What a number is about: which model, which class, on which scale. Words every such number."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ihml.core.choices import Scale
from ihml.core.labels import Labels
from ihml.core.levels import spelling
from ihml.core.wording import PROBABILITY, as_points, number, rounded

Link = Literal["identity", "log", "logit", "softmax"]
MOST_SERIES = 6  # models or classes in one figure
COLOURS = 8  # that the look has for them


@dataclass(frozen=True)
class Subject:
    model: str
    output: Any  # the class; None for a regressor, and for results that cover all classes at once
    scale: Scale
    link: Link
    target: str | None
    labels: Labels

    @property
    def classifier(self) -> bool:
        return self.link in ("logit", "softmax") and self.output is not None

    @property
    def target_name(self) -> str:
        return self.labels.name(self.target) if self.target else "the target"

    def name_of(self, label: Any) -> str:
        """A class in a sentence: ``“bad”``, ``deny = yes`` or ``grade = 3``."""
        if not self.target:
            return f"“{label}”" if isinstance(label, str) else f"class {label}"
        if self.link == "logit":
            return self.labels.outcome(self.target, label)
        return self.labels.level(self.target, label)

    @property
    def class_name(self) -> str:
        """The explained class in a sentence."""
        return self.name_of(self.output)

    @property
    def class_title(self) -> str:
        """The same without quotation marks, for a legend or a panel."""
        return self.class_name.removeprefix("“").removesuffix("”")

    @property
    def is_in_class(self) -> str:
        """What rows of the explained class are, or have: ``are “bad”``, ``have deny = yes``."""
        level = self.labels.level(self.target, self.output) if self.target else self.class_name
        return f"are {level}" if level.startswith(("“", "class ")) else f"have {level}"

    @property
    def members(self) -> str:
        """``applications that have deny = yes``"""
        return f"{self.labels.plural} that {self.is_in_class}"

    @property
    def selects(self) -> str:
        """What the model does from the cut-off up: ``decides “decline”``, or ``predicts “bad”``."""
        return (
            f"decides {self.decision(self.output)}"
            if self.labels.decisions
            else f"predicts {self.class_name}"
        )

    def decision(self, label: Any) -> str:
        """What it is called when the model chooses this class: the owner's word, else the class."""
        word = self.labels.decisions.get(spelling(label))
        if word:
            return f"“{word}”"
        return self.labels.level(self.target, label) if self.target else self.name_of(label)

    @property
    def quantity(self) -> str:
        """``predicted Sale_Price``, ``probability of “bad”``, ``log-odds of “bad”``."""
        on_link = self.scale == "link" and self.link != "identity"
        if self.classifier:
            measure = "probability" if not on_link else "log-odds" if self.link == "logit" else "margin"
            return f"{measure} of {self.class_name}"
        plain = f"predicted {self.target_name}" if self.target else "prediction"
        if on_link:
            return f"log of the {plain}" if self.link == "log" else f"log-odds of the {plain}"
        return plain

    @property
    def unit(self) -> str:
        if self.classifier and self.scale == "response":
            return PROBABILITY
        in_target_units = not self.classifier and (self.scale == "response" or self.link == "identity")
        return self.labels.unit(self.target) if self.target and in_target_units else ""

    def amount(self, value: float, *, signed: bool = False) -> str:
        """A value of the quantity, or a change in it."""
        return number(value, self.unit, signed=signed)

    def about(self, value: float, *, signed: bool = False) -> str:
        """The same with the digits that a reader would repeat."""
        if self.unit == PROBABILITY:
            return number(value, PROBABILITY, signed=signed, digits=2)
        return number(rounded(value, 3), self.unit, signed=signed)

    def distance(self, value: float) -> str:
        """The size of a change, likewise."""
        return as_points(value, False, 2) if self.unit == PROBABILITY else self.about(value)

    @property
    def covers_all_classes(self) -> bool:
        return self.link == "softmax" and self.output is None


class SeriesName(str):
    """The name of a model or class in a figure, with the place of its colour."""

    place: int = 0

    def at(self, place: int) -> SeriesName:
        name = SeriesName(self)
        name.place = place
        return name


def series_names(names: Sequence[str], subjects: Sequence[Subject]) -> list[SeriesName]:
    """In a book, the models take the first colours and their classes the next. Elsewhere they go in order."""
    by_class = len({subject.output for subject in subjects}) > 1

    def place(subject: Subject, position: int) -> int:
        models, classes = subject.labels.models, subject.labels.classes
        if subject.model not in models or (by_class and subject.output not in classes):
            return position
        before = len(models) * (1 + classes.index(subject.output)) if by_class else 0
        return (before + models.index(subject.model)) % COLOURS

    places = [place(subject, position) for position, subject in enumerate(subjects)]
    if len(set(places[:MOST_SERIES])) < len(places[:MOST_SERIES]):  # a book with more series than colours
        places = list(range(len(places)))
    return [SeriesName(name).at(at) for name, at in zip(names, places, strict=True)]


def shared_quantity(subjects: Sequence[Subject]) -> tuple[str, str]:
    """What several models or classes in one figure measure, and in which unit."""
    first = subjects[0]
    if len({subject.quantity for subject in subjects}) == 1:
        return first.quantity, first.unit
    measures = {subject.quantity.split(" of ")[0] for subject in subjects}
    return (measures.pop(), first.unit) if first.classifier and len(measures) == 1 else ("model output", "")
