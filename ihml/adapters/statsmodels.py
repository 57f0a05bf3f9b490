"""statsmodels' results, fitted by formula or to a matrix."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ihml.adapters.base import (
    Adapter,
    Call,
    Errors,
    Expected,
    Linear,
    Meaning,
    class_link,
    is_a,
    overdispersion,
)
from ihml.adapters.formulas import mentions, only_as_levels
from ihml.core.outcomes import Family
from ihml.core.subject import Link

LINKS: dict[str, Link] = {"identity": "identity", "log": "log", "logit": "logit"}
CONSTANTS = ("const", "Intercept")


class Statsmodels(Adapter):
    library = "statsmodels"

    @property
    def spec(self) -> Any:
        """What statsmodels calls the model. Ours is its results."""
        return self.model.model

    def _is(self, *classes: str) -> bool:
        return is_a(self.spec, "statsmodels", *classes)

    @property
    def formula(self) -> str:
        return str(getattr(self.spec, "formula", ""))

    @cached_property
    def terms(self) -> list[str]:
        """The design's columns. The list of names also has those of other parameters."""
        data, design = self.spec.data, self.spec.exog
        unnamed = ("const" if k == data.const_idx else f"x{k}" for k in range(len(self.model.params)))
        names = list(data.xnames or unnamed)  # `remove_data` may have taken them
        if self._is("GenericZeroInflated"):
            names = [name for name in names if not name.startswith("inflate_")]
        extra = getattr(self.spec, "k_extra", 0) if design is None else len(names) - design.shape[1]
        return names[: len(names) - extra]

    @property
    def name(self) -> str:
        return type(self.spec).__name__

    def is_fitted(self) -> bool:
        return not is_a(self.model, "statsmodels", "Model")

    def columns(self) -> list[str] | None:
        if self.formula:
            return [
                name for name in self.spec.data.frame if mentions(self.formula.partition("~")[2], str(name))
            ]
        from_pandas = is_a(self.spec.data, "statsmodels", "PandasData") and self.spec.data.xnames
        return [str(name) for name in self.terms if name != "const"] if from_pandas else None

    def count(self) -> int:
        return sum(name != "const" for name in self.terms)

    def inputs(self, columns: Sequence[pd.Series | None]) -> Sequence[Expected | None]:
        if not self.formula:
            return [Expected()] * len(columns)
        found: list[Expected | None] = []
        for name in self.columns() or ():
            column = self.spec.data.frame[name]
            if column.dtype.kind in "Ob" or only_as_levels(self.formula.partition("~")[2], name):
                found.append(Expected("level", tuple(pd.Categorical(column).categories.tolist())))
            else:
                found.append(Expected() if column.dtype.kind in "iuf" else None)
        return found

    @property
    def link_name(self) -> str:
        if hasattr(self.spec, "family"):
            return type(self.spec.family.link).__name__.lower()
        if self._is("CountModel"):
            return "log"
        if self._is("Logit", "Probit"):
            return self.name.lower()
        return type(getattr(self.spec, "link", None)).__name__.lower().replace("nonetype", "identity")

    @cached_property
    def outcomes(self) -> tuple[Any, ...]:
        """The two levels of a formula's target. A binomial model gives the probability of the first."""
        names = self.spec.data.ynames if self.formula else None
        found = [re.fullmatch(r"(.+?)\[(.*)\]", name) for name in names] if isinstance(names, list) else []
        if len(found) != 2 or not all(found):
            return ()
        left = self.formula.partition("~")[0]
        given = [self.spec.data.frame[name] for name in self.spec.data.frame if mentions(left, str(name))]
        values = {str(value): value for column in given for value in column.dropna().unique().tolist()}
        return tuple({"False": False, "True": True, **values}.get(one[2], one[2]) for one in found if one)

    def family(self) -> Family:
        """Any model of counts estimates their mean, for which the Poisson deviance is a proper loss."""
        if self._is("QuantReg"):
            return Family(quantile=self.model.q)
        family: Any = getattr(self.spec, "family", None)
        if self._is("CountModel") or is_a(family, "statsmodels", "Poisson", "NegativeBinomial"):
            return Family(1)
        if is_a(family, "statsmodels", "Tweedie") and family.var_power >= 1:
            return Family(family.var_power)
        return Family(2 if is_a(family, "statsmodels", "Gamma") else None)

    def meaning(self) -> Meaning:
        link = LINKS.get(self.link_name, "identity")
        if self._is("PHReg"):
            return Meaning("score", link="log", score="hazard ratio")
        if self._is("MultinomialModel", "OrderedModel"):
            labels = self.spec.labels if self._is("OrderedModel") else self.spec._ynames_map.values()
            classes = tuple(map(as_label, labels))
            return Meaning("probabilities", classes, class_link(len(classes)))
        if self.outcomes:
            return Meaning("probabilities", self.outcomes, "logit")
        family = getattr(self.spec, "family", None)
        if self._is("BinaryModel", "BetaModel") or is_a(family, "statsmodels", "Binomial"):
            return Meaning("share", link=link)
        return Meaning("amount", link=link, formula_target=self.formula.partition("~")[0])

    def respond(self, table: Any) -> Any:
        if self._is("PHReg"):
            return self._predict(table, pred_type="hr").predicted_values
        values = np.asarray(self._predict(table))
        return np.column_stack([values, 1 - values]) if self.outcomes else values

    @property
    def margin(self) -> Call | None:
        return self._linear_predictor if self.linear() else None

    def _linear_predictor(self, table: Any) -> Any:
        linear = self.linear()
        assert linear is not None
        return self._design(table) @ linear.slopes.T + linear.intercepts

    def _predict(self, table: Any, **options: Any) -> Any:
        table = self._prepared(table)
        if self._is("GenericZeroInflated") and self.spec.k_inflate == 1:
            options["exog_infl"] = np.ones((len(table), 1))
        return self.model.predict(table, **options)

    def _prepared(self, table: Any) -> Any:
        if self.formula:  # it refuses a categorical whose levels are not exactly those of training
            return table.astype(dict.fromkeys(table.select_dtypes("category"), object))
        values = np.asarray(table, dtype=float)
        return np.insert(values, self.terms.index("const"), 1, axis=1) if "const" in self.terms else values

    def _design(self, table: Any) -> Any:
        values = self.model._transform_predict_exog(self._prepared(table))[0]
        return values[:, [name not in CONSTANTS for name in self.terms]]

    def fitted_offset(self) -> str | None:
        offsets: list[Any] = [getattr(self.spec, name, None) for name in ("exposure", "offset")]
        logs = next((one for one in offsets if np.ndim(one) and np.any(one)), None)
        if logs is None:
            return "" if getattr(self.spec, "_has_exposure", False) else None
        frame = getattr(self.spec.data, "frame", pd.DataFrame()).select_dtypes("number")
        same = (name for name in frame if len(frame) == len(logs) and np.allclose(frame[name], np.exp(logs)))
        return str(next(same, ""))

    def settings(self) -> dict[str, Any]:
        family = type(self.spec.family).__name__ if hasattr(self.spec, "family") else None
        return {"formula": self.formula or None, "family": family, "link": family and self.link_name}

    def linear(self) -> Linear | None:
        if not self._is("RegressionModel", "GLM", "DiscreteModel", "MixedLM", "RLM", "BetaModel") or self._is(
            "GenericZeroInflated", "TruncatedLFGeneric", "HurdleCountModel"
        ):
            return None
        params = np.atleast_2d(np.asarray(self.model.params, dtype=float).T)[:, : len(self.terms)]
        if self._is("MultinomialModel") and len(params) > 1:  # the first class is the reference
            params = np.vstack([np.zeros(len(self.terms)), params])
        params = -params if self.outcomes else params
        kept = np.array([name not in CONSTANTS for name in self.terms])
        names = [name for name in self.terms if name not in CONSTANTS] if self.formula else None
        found = Linear(params[:, kept], params[:, ~kept].sum(axis=1), names, self._design)
        if self.link_name not in LINKS:
            found = found._replace(other_link=(self.link_name, self._linear_predictor))
        return found

    def standard_errors(self) -> Errors | str:
        design = self.spec.exog
        deficient = design is not None and np.linalg.matrix_rank(design) < design.shape[1]
        if not hasattr(self.model, "bse") or deficient:
            return "the fit is penalised, or some terms are combinations of others"
        if self._is("MultinomialModel"):
            return "they depend on the class that serves as the reference"
        fit, dispersion = self.model, 1.0
        family = getattr(self.spec, "family", None)
        is_poisson = self._is("Poisson") or is_a(family, "statsmodels", "Poisson")
        if is_poisson and design is not None and fit.cov_type == "nonrobust" and fit.scale == 1:
            dispersion = overdispersion(float(np.sum(np.square(fit.resid_pearson))), fit.df_resid)
        errors = np.asarray(fit.bse)[: len(self.terms)] * np.sqrt(dispersion)
        constant = np.array([name in CONSTANTS for name in self.terms])
        freedom = fit.df_resid if getattr(fit, "use_t", False) else np.inf
        return Errors(
            errors[~constant], errors[constant][0] if constant.any() else np.nan, freedom, dispersion
        )


def as_label(text: Any) -> Any:
    """A multinomial model keeps its classes as text."""
    number = pd.to_numeric(text, errors="coerce") if isinstance(text, str) else np.nan
    return int(number) if number % 1 == 0 and text in (f"{number:.0f}", f"{number:.1f}") else text
