"""How each library's models are called."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..errors import IhmlError, quoted
from .unwrap import is_a, unwrap

Call = Callable[..., Any]


class Calls(NamedTuple):
    respond: Call | None  # predictions or probabilities
    margin: Call | None = None  # a raw score, which may turn out to be the link scale


def require_fitted(model: Any) -> None:
    if not (callable(model) or hasattr(model, "predict") or hasattr(model, "predict_proba")):
        holds = f" with the keys {quoted(model)}" if isinstance(model, dict) else ""
        raise IhmlError(
            f"The model is a {type(model).__name__}{holds}, which cannot predict. "
            "Give a fitted model or a function, or say how to call it with predict."
        )
    final = unwrap(model).final
    library = type(final).__module__.partition(".")[0]
    fitted = not isinstance(final, type) and not is_a(final, "statsmodels", "Model")
    if library == "catboost":
        fitted = final.is_fitted()
    elif library in ("sklearn", "xgboost", "lightgbm") and hasattr(final, "fit"):
        from sklearn.exceptions import NotFittedError
        from sklearn.utils.validation import check_is_fitted

        try:
            check_is_fitted(final)
        except NotFittedError:
            fitted = False
    if not fitted:
        raise IhmlError("The model is not fitted. Call its fit method first, and use or save the result.")


def own_classes(model: Any) -> tuple[Any, ...]:
    classes = getattr(model, "classes_", None)
    if classes is not None and len(classes) and np.ndim(classes[0]):
        raise IhmlError(
            "The model predicts several class targets at once. Choose one with a function, such as "
            "predict=lambda model, X: model.predict_proba(X)[0]."
        )
    return () if classes is None else tuple(np.asarray(classes).tolist())


def is_survival(model: Any) -> bool:
    final = unwrap(model).final
    if is_a(final, "xgboost"):
        booster = final.get_booster() if hasattr(final, "get_booster") else final
        return '"name":"survival:' in booster.save_config()
    return is_a(final, "sksurv") or is_a(final, "lifelines")


def calls(model: Any) -> Calls:
    steps, final, _ = unwrap(model)
    inner = last_calls(final)
    if is_a(model, "sklearn") and final is not model:  # a Pipeline or a search answers for itself
        outer = getattr(model, "predict_proba", None) if own_classes(model) else model.predict
        return Calls(outer, inner.margin and partial(after, steps, inner.margin))
    return inner


def after(steps: tuple[Any, ...], call: Call, table: Any, **options: Any) -> Any:
    for step in steps:
        table = step.transform(table)
    return call(table, **options)


def last_calls(final: Any) -> Calls:
    if is_a(final, "xgboost", "Booster"):
        return Calls(partial(from_booster, final), partial(from_booster, final, output_margin=True))
    if is_a(final, "catboost"):
        counts = final.get_all_params().get("loss_function", "").startswith(("Poisson", "Tweedie"))
        kind = "Probability" if own_classes(final) else "Exponent" if counts else "RawFormulaVal"
        return Calls(*(partial(final.predict, prediction_type=one) for one in (kind, "RawFormulaVal")))
    if is_a(final, "statsmodels"):
        linear = not is_a(final, "statsmodels", "RegressionResultsWrapper") or hasattr(final, "family")
        call = partial(from_statsmodels, final)
        return Calls(call, partial(call, which="linear") if linear else None)
    if is_a(final, "mlflow"):
        return Calls(partial(from_mlflow, final))
    respond = getattr(final, "predict_proba", None)
    if respond is None and not own_classes(final):
        respond = getattr(final, "predict", final)
    if is_a(final, "xgboost"):
        return Calls(respond, partial(final.predict, output_margin=True))
    if is_a(final, "lightgbm"):
        return Calls(respond, partial(final.predict, raw_score=True))
    if getattr(final, "loss", None) == "exponential":  # its score is half the log-odds
        return Calls(respond, lambda table: 2 * final.decision_function(table))
    return Calls(respond, getattr(final, "decision_function", None))


def from_booster(booster: Any, table: Any, base_margin: Any = None, **options: Any) -> Any:
    import xgboost

    return booster.predict(
        xgboost.DMatrix(table, base_margin=base_margin, enable_categorical=True), **options
    )


def from_statsmodels(results: Any, table: Any, **options: Any) -> Any:
    names = results.model.exog_names
    if hasattr(results.model, "formula"):
        table = for_formula(table)
    elif "const" in names:
        table = np.insert(np.asarray(table, dtype=float), names.index("const"), 1, axis=1)
    return results.predict(table, **options)


def for_formula(table: pd.DataFrame) -> pd.DataFrame:
    """A formula refuses a categorical whose levels are not exactly those of training."""
    return table.astype(dict.fromkeys(table.select_dtypes("category"), object))


def from_mlflow(model: Any, table: pd.DataFrame) -> Any:
    """MLflow refuses whole numbers where its schema has decimals."""
    schema = model.metadata.get_input_schema()
    if schema and schema.has_input_names():
        kinds = zip(schema.input_names(), schema.numpy_types(), strict=True)
        table = table.astype({name: kind for name, kind in kinds if kind.kind in "fi"})
    return model.predict(table)


def has_log_link(model: Any) -> bool:
    """scikit-learn's regressors give no raw score, but name their link."""
    final = unwrap(model).final
    loss = getattr(final, "_base_loss", None) or getattr(final, "_loss", None)
    return type(getattr(loss, "link", None)).__name__ == "LogLink"
