"""See through the wrappers that only hand a table on: searches, cut-offs, frozen estimators and Pipelines."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ihml.adapters import adapter
from ihml.adapters.base import is_a
from ihml.adapters.outside import Prepared
from ihml.adapters.sklearn import handed_on, members

# A reader knows these models by what they wrap.
WRAPPERS = {
    "CalibratedClassifierCV": "Calibrated {}",
    "TransformedTargetRegressor": "{}",
    "OneVsRestClassifier": "{}",
    "_MultiOutputEstimator": "{}",
}


class Unwrapped(NamedTuple):
    steps: tuple[Any, ...]  # the fitted transformers, in order, with nested Pipelines flattened
    final: Any  # the estimator that predicts from their output

    @property
    def first(self) -> Any:
        """What receives the user's table."""
        return self.steps[0] if self.steps else self.final


def unwrap(model: Any) -> Unwrapped:
    """Wrappers that change the prediction, such as calibration, stay whole as ``final``."""
    *steps, final = acting_steps(model)
    return Unwrapped(tuple(steps), final)


def acting_steps(part: Any) -> list[Any]:
    """The steps that act on a table at prediction time."""
    inner = parts_of(part)
    return [part] if inner is None else [leaf for step in inner for leaf in acting_steps(step)]


def parts_of(wrapper: Any) -> list[Any] | None:
    return wrapper.parts if isinstance(wrapper, Prepared) else handed_on(wrapper)


def layers(model: Any) -> Iterator[Any]:
    """From the outermost wrapper to the estimator that predicts."""
    yield model
    if inner := parts_of(model):
        yield from layers(inner[-1])


def default_name(model: Any) -> str:
    """The name of the estimator that makes the prediction, or of the function."""
    final = unwrap(model).final
    for wrapper, words in WRAPPERS.items():
        if is_a(final, "sklearn", wrapper):
            return words.format(default_name(members(final)[0]))
    return adapter(final).name
