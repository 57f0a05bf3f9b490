"""A score and its interval in words."""

from ihml.core.intervals import Estimate
from ihml.core.metrics import MEAN_PREDICTION, Metric
from ihml.core.subject import Subject
from ihml.core.wording import number, percent, rounded, within

TOO_FEW = "Too few rows to tell"
UNBOUNDED = 100  # a ratio whose interval reaches this has, for a reader, no upper end


def score(subject: Subject, metric: Metric, value: float) -> str:
    """A metric's value in a sentence."""
    is_share = metric.is_share or (subject.classifier and metric is MEAN_PREDICTION)
    return percent(value) if is_share else number(value, unit_of(subject, metric))


def unit_of(subject: Subject, metric: Metric) -> str:
    return subject.unit if metric.in_target_units else ""


def level(subject: Subject, value: float) -> str:
    """A mean of predictions or of actual values."""
    return percent(value) if subject.classifier else subject.about(value)


def cut_off(threshold: float) -> str:
    """In full if it is a short decimal, since its last digit may decide a row."""
    return f"{100 * threshold:.{8 if round(threshold, 8) == threshold else 4}g}%"


def in_a_sentence(metric: Metric) -> str:
    """A metric's name, which keeps its capital only if it is an abbreviation or a person's."""
    kept = metric.name[:2].isupper() or metric.name.startswith(("Poisson", "Tweedie", "Brier", "Gini"))
    return metric.name if kept else metric.name[0].lower() + metric.name[1:]


def interval(found: Estimate, unit: str = "", *, tests: int = 1, noun: str = "") -> str:
    """``0.21 (95% interval 0.12 to 0.34)``. One of several ``tests`` is called joint."""
    value, low, high = within(found.high - found.low, found, unit)
    value = f"{value} {noun.removesuffix('s') if value == '1' else noun}".strip()
    if not found.low < found.high:
        return value
    return f"{value} ({'joint ' if tests > 1 else ''}95% interval {low} to {high})"


def ratio_interval(found: Estimate, tests: int, noun: str = "") -> str:
    """A ratio, with enough digits to tell each of its numbers from 1."""

    def shown(ratio: float) -> str:
        return number(ratio, digits=next((count for count in (2, 3, 4) if rounded(ratio, count) != 1), 2))

    value = f"{shown(found.value)} {noun}".strip()
    if not found.low < found.high:
        return value
    ends = (
        f"{shown(found.low)} to {shown(found.high)}"
        if found.high < UNBOUNDED
        else f"{shown(found.low)} or more"
    )
    return f"{value} ({'joint ' if tests > 1 else ''}95% interval {ends})"


def with_interval(subject: Subject, metric: Metric, found: Estimate, tests: int = 1) -> str:
    """A metric's value or a difference in it, with its interval."""
    if subject.link in ("logit", "softmax") and metric.in_target_units:
        return interval(in_hundredths(found), tests=tests, noun="percentage points")
    return interval(found, unit_of(subject, metric), tests=tests)


def in_hundredths(found: Estimate) -> Estimate:
    return Estimate(*(100 * end for end in found))
