"""statsmodels' results, fitted by formula or to a matrix."""

import re
import sys
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ihml.adapters.base import (
    Adapter,
    Call,
    Errors,
    Expected,
    Fitted,
    Linear,
    Meaning,
    class_link,
    is_a,
    overdispersion,
)
from ihml.adapters.formulas import mentions, names_in, only_as_levels
from ihml.core.errors import IhmlError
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

    @property
    def offsets(self) -> list[Any]:
        """The log of the exposure and the offset of each training row, as far as it was given them."""
        stored: list[Any] = [getattr(self.spec, name, None) for name in ("exposure", "offset")]
        return [one for one in stored if np.ndim(one) and np.any(one)]

    def _require_supported(self) -> None:
        """For these options, `predict` needs more than the table of features and one exposure."""
        if len(self.offsets) > 1:
            raise IhmlError(
                "The model was fitted with both an exposure and an offset, and ihml can pass on only one. "
                "Fit it with one column, exposure * exp(offset), as its exposure, or call it through predict."
            )
        inflation = getattr(self.spec, "exog_infl", None)
        if inflation is not None and np.any(np.asarray(inflation) != 1):
            raise IhmlError(
                "The model's zero inflation has columns of its own, exog_infl, which ihml does not pass on. "
                "Call it through predict, and list the columns of both parts in features."
            )

    def meaning(self) -> Meaning:
        self._require_supported()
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
        options = {"exog_infl": np.ones((len(table), 1))} if self._is("GenericZeroInflated") else {}
        return self._predict(exog=self._prepared(table), **options)

    def _predict(self, **arguments: Any) -> Any:
        """Without arguments, for the training rows."""
        if self._is("PHReg"):
            return self.model.predict(pred_type="hr", **arguments).predicted_values
        values = np.asarray(self.model.predict(**arguments))
        return np.column_stack([values, 1 - values]) if self.outcomes else values

    def fitted(self) -> Fitted | None:
        """Not `fittedvalues`, which are log-odds for some models and hold the random effects of others."""
        if self.spec.exog is None:  # after `remove_data`
            return None
        return Fitted(self.spec.exog, self.spec.endog, self._predict(), self._whole_design)

    @property
    def margin(self) -> Call | None:
        return self._linear_predictor if self.linear() else None

    def _linear_predictor(self, table: Any) -> Any:
        linear = self.linear()
        assert linear is not None
        return self._design(table) @ linear.slopes.T + linear.intercepts

    def _prepared(self, table: Any) -> Any:
        if self.formula:  # it refuses a categorical whose levels are not exactly those of training
            return table.astype(dict.fromkeys(table.select_dtypes("category"), object))
        values = np.asarray(table, dtype=float)
        return np.insert(values, self.terms.index("const"), 1, axis=1) if "const" in self.terms else values

    def _whole_design(self, table: Any) -> Any:
        return self.model._transform_predict_exog(self._prepared(table))[0]

    def _design(self, table: Any) -> Any:
        return self._whole_design(table)[:, [name not in CONSTANTS for name in self.terms]]

    def fitted_offset(self) -> str | None:
        logs = next(iter(self.offsets), None)
        if logs is None:
            return "" if getattr(self.spec, "_has_exposure", False) else None
        frame = getattr(self.spec.data, "frame", pd.DataFrame()).select_dtypes("number")
        same = (name for name in frame if len(frame) == len(logs) and np.allclose(frame[name], np.exp(logs)))
        return str(next(same, ""))

    def settings(self) -> dict[str, Any]:
        family = type(self.spec.family).__name__ if hasattr(self.spec, "family") else None
        return {"formula": self.formula or None, "family": family, "link": family and self.link_name}

    def linear(self) -> Linear | None:
        is_linear = self._is(
            "RegressionModel", "GLM", "DiscreteModel", "MixedLM", "RLM", "BetaModel", "PHReg"
        )
        if not is_linear or self._is("GenericZeroInflated", "TruncatedLFGeneric", "HurdleCountModel"):
            return None
        params = np.atleast_2d(np.asarray(self.model.params, dtype=float).T)[:, : len(self.terms)]
        if self._is("MultinomialModel") and len(params) > 1:  # the first class is the reference
            params = np.vstack([np.zeros(len(self.terms)), params])
        params = -params if self.outcomes else params
        kept = np.array([name not in CONSTANTS for name in self.terms])
        names = [name for name in self.terms if name not in CONSTANTS] if self.formula else None
        found = Linear(params[:, kept], params[:, ~kept].sum(axis=1), names, self._design)
        is_binomial = is_a(getattr(self.spec, "family", None), "statsmodels", "Binomial")
        if self.link_name not in (("logit",) if is_binomial else LINKS):
            other_link = self.link_name, self._linear_predictor
            found = found._replace(other_link=other_link, linked_class=0 if self.outcomes else 1)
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
            pearson = fit.pearson_chi2 if self._is("GLM") else np.sum(np.square(fit.resid_pearson))
            dispersion = overdispersion(float(pearson), fit.df_resid)
        low, high = np.asarray(fit.conf_int()).T
        tests = np.array([fit.bse, (high - low) / 2, fit.pvalues])[:, : len(self.terms)]
        # A coefficient that a constraint fixes has no error but that of rounding, and so no test.
        rounding = 1e-10 * np.nanmax(tests[0]) if hasattr(fit, "constraints") else 0
        tests[:, tests[0] <= rounding] = np.nan
        constant = np.array([name in CONSTANTS for name in self.terms])
        intercept = tests[:, constant.argmax()] if constant.any() else np.full(3, np.nan)
        errors, margins, p_values = np.column_stack([tests[:, ~constant], intercept])
        return Errors(errors, margins, p_values, dispersion)


def data_classes() -> list[type]:
    """The classes in which a model keeps its formula; none if statsmodels is not in use."""
    module = sys.modules.get("statsmodels.base.data")
    return [module.ModelData, *module.ModelData.__subclasses__()] if module else []


def reduce_with_names(data: Any) -> tuple[Any, ...]:
    """Pickle a model's data with the functions and values that its formula names.

    statsmodels drops them, and evaluates the formula again on loading.
    """
    factors = getattr(getattr(data, "model_spec", None), "factor_infos", {}).values()
    # patsy keeps the names of the right side. Those of the left are looked for in the script.
    scopes = [vars(sys.modules["__main__"])]
    scopes += [factor.state["eval_env"].namespace for factor in factors if "eval_env" in factor.state]
    used = names_in(str(getattr(data, "formula", ""))).difference(getattr(data, "frame", ()))
    names = {name: scope[name] for scope in scopes for name in sorted(used) if name in scope}
    return restore_with_names, (type(data), data.__getstate__(), names)


def restore_with_names(kind: Any, state: dict[str, Any], names: dict[str, Any]) -> Any:
    data = kind.__new__(kind)
    # statsmodels looks for the formula's names among the globals of its callers.
    eval("lambda restore_: restore_()", dict(names))(partial(data.__setstate__, state))
    return data


def as_label(text: Any) -> Any:
    """A multinomial model keeps its classes as text."""
    number = pd.to_numeric(text, errors="coerce") if isinstance(text, str) else np.nan
    return int(number) if number % 1 == 0 and text in (f"{number:.0f}", f"{number:.1f}") else text
