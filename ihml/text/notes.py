"""Remarks that hold for any result: its scale, and how far it rests on sampling."""

from typing import TYPE_CHECKING, Any

from ihml.core.subject import Subject
from ihml.core.wording import listed
from ihml.text.phrases import rows_of

if TYPE_CHECKING:
    from ihml.results.base import Result


ALL_CLASSES = "This covers all classes at once."
SCALES = {
    "logit": "The numbers here are log-odds: 0 is a probability of 0.5, −2 is 0.12 and +2 is 0.88.",
    "softmax": "The numbers here are margins: the class with the largest margin is the likeliest.",
    "log": "The numbers here are logs: +0.1 raises the prediction by about 10%, and +0.7 doubles it.",
}


def about_scale(subject: Subject) -> str:
    return SCALES.get(subject.link, "") if subject.scale == "link" else ""


def about_sampling(result: Result[Any]) -> str:
    rows = rows_of(result.parts[0], result.rows_used)
    if result.exact:
        return f"These numbers are exact, and rest on {rows}."
    sizes = listed([rows, *(f"{size:,} {name}" for name, size in result.samples.items())])
    return f"These numbers involve random draws (seed {result.seed}): {sizes}."


def about_ranking(result: Result[Any]) -> str:
    """Completes "in order of"."""
    table, loss = result.subject.labels.table or "the table", getattr(result.parts[0], "loss", "")
    return (
        f"the rise in the {loss} on {table} when each is shuffled"
        if loss
        else f"their {result.title} on {table}"
    )
