"""glum's generalised linear models, fitted to a table, a matrix or a formula."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from ihml.adapters.base import Adapter, Call, Errors, Expected, Linear, Meaning
from ihml.adapters.formulas import only_as_levels
from ihml.core.outcomes import Family
from ihml.core.subject import Link

LINKS: dict[str, Link] = {"identity": "identity", "log": "log", "logit": "logit"}
FITS: dict[tuple[str, str], Literal["squares", "logistic", "log"]] = {
    ("normal", "identity"): "squares",
    ("binomial", "logit"): "logistic",
    **{(name, "log"): "log" for name in ("poisson", "gamma", "tweedie")},
}


class Glum(Adapter):
    library = "glum"

    @property
    def spec(self) -> Any:
        return getattr(self.model, "X_model_spec_", None)

    @property
    def link_name(self) -> str:
        return type(self.model.link_instance).__name__.removesuffix("Link").lower()

    @property
    def distribution(self) -> str:
        return type(self.model.family_instance).__name__.removesuffix("Distribution").lower()

    def is_fitted(self) -> bool:
        return hasattr(self.model, "coef_")

    def columns(self) -> list[str] | None:
        if self.spec is not None:
            formula = str(self.spec.formula)
            return sorted(map(str, self.spec.required_variables), key=lambda name: (formula.find(name), name))
        names = list(dict.fromkeys(self.model.term_names_))
        return None if names[0] == "_col_0" else names

    def inputs(self, columns: Sequence[pd.Series | None]) -> Sequence[Expected | None]:
        names = self.columns() or [""] * len(columns)
        if self.spec is None:
            levels = getattr(self.model, "categorical_levels_", {})
            return [
                Expected("category", tuple(levels[one])) if one in levels else Expected() for one in names
            ]
        return [self._in_formula(name) for name in names]

    def _in_formula(self, name: str) -> Expected | None:
        for factor, (_, state) in self.spec.encoder_state.items():
            if factor == name or (
                factor.startswith("C(") and name in factor and only_as_levels(factor, name)
            ):
                return Expected("level", tuple(state["categories"])) if "categories" in state else Expected()
        return None

    def family(self) -> Family:
        power = getattr(self.model.family_instance, "power", None)
        return Family(
            {"poisson": 1, "negativebinomial": 1, "gamma": 2}.get(
                self.distribution, power if power and power >= 1 else None
            )
        )

    def meaning(self) -> Meaning:
        left = str(getattr(getattr(self.model, "y_model_spec_", None), "formula", ""))
        kind: Literal["share", "amount"] = "share" if self.distribution == "binomial" else "amount"
        return Meaning(kind, link=LINKS.get(self.link_name, "identity"), formula_target=left)

    @property
    def margin(self) -> Call:
        return self.model.linear_predictor

    def linear(self) -> Linear:
        model = self.model
        penalised = np.any(model.alpha_ if hasattr(model, "alpha_") else model.alpha)
        usual_links = ("logit",) if self.distribution == "binomial" else LINKS
        return Linear(
            np.atleast_2d(model.coef_).astype(float),
            np.atleast_1d(model.intercept_).astype(float),
            model.feature_names_ if self.columns() else None,
            (lambda table: model._convert_from_df(table).toarray()) if self.columns() else None,
            "penalised" if penalised else FITS.get((self.distribution, self.link_name)),
            model.fit_intercept,
            None if self.link_name in usual_links else (self.link_name, model.linear_predictor),
        )

    def standard_errors(self) -> Errors | None:
        if getattr(self.model, "covariance_matrix_", None) is None:
            return None
        own = self.model.coef_table()
        tests = np.array([own["se"], own["ci_upper"] - own["coef"], own["p_value"]])
        if not self.model.fit_intercept:
            tests = np.insert(tests, 0, np.nan, axis=1)
        return Errors(*np.roll(tests, -1, axis=1))
