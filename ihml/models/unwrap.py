"""See through the wrappers that only hand a table on: searches, frozen estimators and Pipelines."""

from typing import Any, NamedTuple


class Unwrapped(NamedTuple):
    steps: tuple[Any, ...]  # the fitted transformers, in order, with nested Pipelines flattened
    final: Any  # the estimator that predicts from their output
    names: tuple[str, ...]  # of the steps, then of the final estimator; "" outside a Pipeline


def unwrap(model: Any) -> Unwrapped:
    """Wrappers that change the prediction, such as calibration, stay whole as ``final``."""
    names, parts = zip(*flatten(model), strict=True)
    return Unwrapped(parts[:-1], parts[-1], names)


def flatten(part: Any, name: str = "") -> list[tuple[str, Any]]:
    """The named steps that act on a table at prediction time."""
    if is_a(part, "sklearn", "FrozenEstimator"):
        return flatten(part.estimator, name)
    if is_a(part, "sklearn", "Pipeline"):
        # imbalanced-learn's samplers act only while fitting.
        acting = [
            (label, step)
            for label, step in part.steps
            if step is not None and not isinstance(step, str) and not hasattr(step, "fit_resample")
        ]
        return [leaf for label, step in acting for leaf in flatten(step, label)]
    if hasattr(part, "best_estimator_"):
        return flatten(part.best_estimator_, name)
    return [(name, part)]


def is_a(thing: Any, library: str, *classes: str) -> bool:
    """``isinstance`` by name, which imports nothing. Without ``classes``, any class of the library."""
    return any(
        base.__module__.partition(".")[0] == library and (not classes or base.__name__ in classes)
        for base in type(thing).__mro__
    )


def default_name(model: Any) -> str:
    """The name of the estimator that makes the prediction, or of the function."""
    final = unwrap(model).final
    if is_a(final, "statsmodels"):
        final = getattr(final, "model", final)
    if is_a(final, "xgboost", "Booster") or is_a(final, "lightgbm", "Booster"):
        return "XGBoost" if is_a(final, "xgboost") else "LightGBM"
    name = getattr(final, "__name__", type(final).__name__)
    return "function" if name == "<lambda>" else name


def members(wrapper: Any) -> list[Any]:
    """The fitted models to which one of scikit-learn's wrappers hands its whole table."""
    if is_a(wrapper, "sklearn", "CalibratedClassifierCV"):
        return [one.estimator for one in wrapper.calibrated_classifiers_]
    if is_a(wrapper, "sklearn", "TransformedTargetRegressor"):
        return [wrapper.regressor_]
    if is_a(wrapper, "sklearn", "BaseThresholdClassifier"):
        return [getattr(wrapper, "estimator_", wrapper.estimator)]
    if is_a(
        wrapper, "sklearn", "_BaseStacking", "_BaseVoting", "OneVsRestClassifier", "_MultiOutputEstimator"
    ):
        return [one for one in wrapper.estimators_ if not isinstance(one, str)]
    return []
