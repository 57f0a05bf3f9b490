"""scikit-learn: its estimators, the wrappers and steps around them, and its trees."""

import copy
from collections.abc import Sequence
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from ihml.adapters.base import Adapter, Call, CutOff, Expected, Linear, Meaning, is_a, numbers_but
from ihml.adapters.trees import Encoding, Trees, Unreadable
from ihml.core.outcomes import Family
from ihml.core.rows import Floats, Ints
from ihml.core.subject import Link

LINKS: dict[str, Link] = {"LogLink": "log", "LogitLink": "logit", "MultinomialLogit": "softmax"}
ENCODERS = ("OneHotEncoder", "OrdinalEncoder", "TargetEncoder")
THRESHOLD_WRAPPERS = ("FixedThresholdClassifier", "TunedThresholdClassifierCV")
# The `split_kind`, from scikit-learn 1.10, that lists the levels that go left. The next one hashes them.
LISTED = 1
NO_PENALTY = 1e-4  # as good as none, which people write as a large C


class Branch(NamedTuple):
    """One part of a ColumnTransformer."""

    step: Any
    selector: Any  # as its author gave it
    taken: Ints  # positions among the transformer's inputs
    made: slice  # and among its outputs


def is_fitted(model: Any) -> bool:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(model)
    except NotFittedError:
        return False
    return True


def handed_on(part: Any) -> list[Any] | None:
    """The parts of a wrapper that only hands a table on; None for anything else."""
    if is_a(part, "sklearn", "Pipeline"):
        # imbalanced-learn's samplers act only while fitting.
        steps = [step for _, step in part.steps if step is not None and not isinstance(step, str)]
        return [step for step in steps if not hasattr(step, "fit_resample")]
    if is_a(part, "sklearn", "FrozenEstimator", *THRESHOLD_WRAPPERS):
        return [vars(part).get("estimator_", part.estimator)]
    return [part.best_estimator_] if hasattr(part, "best_estimator_") else None


def members(wrapper: Any) -> list[Any]:
    """The fitted models to which a wrapper hands its whole table."""
    if is_a(wrapper, "sklearn", "CalibratedClassifierCV"):
        return [one.estimator for one in wrapper.calibrated_classifiers_]
    if is_a(wrapper, "sklearn", "TransformedTargetRegressor"):
        return [wrapper.regressor_]
    if is_a(wrapper, "sklearn", "FeatureUnion"):
        return [part for _, part in wrapper.transformer_list if not isinstance(part, str)]
    if is_a(
        wrapper, "sklearn", "_BaseStacking", "_BaseVoting", "OneVsRestClassifier", "_MultiOutputEstimator"
    ):
        return [one for one in wrapper.estimators_ if not isinstance(one, str)]
    return []


def branches(step: Any) -> list[Branch]:
    """Those parts of a ColumnTransformer that give any output."""
    parts = [
        Branch(part, selector, np.array(step._transformer_to_input_indices[name]), step.output_indices_[name])
        for name, part, selector in step.transformers_
    ]
    return [part for part in parts if part.made.stop > part.made.start]


def selected(table: Any, branch: Branch) -> Any:
    """What a ColumnTransformer hands to one of its parts."""
    from sklearn.utils import _safe_indexing

    return _safe_indexing(table, branch.selector, axis=1)


def fitted_inputs(step: Any, given: Sequence[Any]) -> list[Any]:
    """The columns to which a step's positions refer. A ColumnTransformer is not given those that it drops."""
    by_name = is_a(step, "sklearn", "ColumnTransformer") and hasattr(step, "feature_names_in_")
    return list(step.feature_names_in_ if by_name and set(given) <= set(step.feature_names_in_) else given)


def is_slow(model: Any) -> bool:
    """Whether it compares each row with many training rows."""
    return Sklearn(model).area in ("svm", "neighbors", "gaussian_process", "kernel_ridge")


class KernelMachine(NamedTuple):
    """A support vector machine in two parts. libsvm takes its kernel pair by pair, several times slower."""

    kernel: Call  # of a table's rows with the support vectors
    machine: Any  # a copy that takes this in place of the table
    support: int


def kernel_machine(model: Any) -> KernelMachine | None:
    if Sklearn(model).area != "svm" or getattr(model, "kernel", "") not in (
        "linear",
        "poly",
        "rbf",
        "sigmoid",
    ):
        return None
    from sklearn.metrics import pairwise_kernels

    vectors, machine = model.support_vectors_, copy.copy(model)
    count = vectors.shape[0]
    vars(machine).pop("feature_names_in_", None)
    vars(machine).update(
        kernel="precomputed",
        support_=np.arange(count, dtype=np.int32),
        support_vectors_=np.empty((0, 0)),
        shape_fit_=(count, count),
        n_features_in_=count,
        _dual_coef_=model._dual_coef_.toarray() if model._sparse else model._dual_coef_,
        _sparse=False,
    )
    settings = {"gamma": model._gamma, "degree": model.degree, "coef0": model.coef0}
    kernel = partial(pairwise_kernels, Y=vectors, metric=model.kernel, filter_params=True, **settings)
    return KernelMachine(kernel, machine, count)


def bends_target(model: Any) -> bool:
    """Whether it was fitted to a function of the target that is no straight line, such as its log."""
    if not is_a(model, "sklearn", "TransformedTargetRegressor"):
        return False
    steps = np.diff(np.ravel(model.transformer_.inverse_transform(np.array([[0.25], [0.5], [0.75]]))))
    return not np.isclose(steps[0], steps[1], atol=0)


def training_rows(forest: Any) -> int | None:
    return getattr(forest, "_n_samples", None)


class Sklearn(Adapter):
    library = "sklearn"

    def _is(self, *classes: str) -> bool:
        return is_a(self.model, "sklearn", *classes)

    @property
    def area(self) -> str:
        """The part of scikit-learn that the class comes from, such as "svm"."""
        return type(self.model).__module__.split(".")[1] if self.is_unaltered else ""

    def is_fitted(self) -> bool:
        return not (self.is_unaltered and hasattr(self.model, "fit")) or is_fitted(self.model)

    @property
    def takes_series(self) -> bool:  # type: ignore[override]
        return self._is("_VectorizerMixin")

    def inputs(self, columns: Sequence[pd.Series | None]) -> Sequence[Expected] | None:
        model = self.model
        if self._is(*ENCODERS):
            return [Expected("level", tuple(levels.tolist())) for levels in model.categories_]
        if self.takes_series:
            return [Expected("text")]
        holds_others = hasattr(model, "estimator") and not self._is("BaseForest")
        if holds_others or self.area.startswith(("dummy", "feature_")) or self._is("FunctionTransformer"):
            return None
        return numbers_but(
            {k: Expected("level", tuple(v)) for k, v in native_levels(model).items()}, len(columns)
        )

    def family(self) -> Family:
        loss: Any = getattr(self.model, "_base_loss", None) or getattr(self.model, "_loss", None)
        kind = type(loss).__name__
        if kind == "PinballLoss" or self._is("QuantileRegressor"):
            return Family(quantile=loss.closs.quantile if loss else self.model.quantile)
        if kind.startswith("HalfTweedieLoss"):
            return Family(loss.closs.power if loss.closs.power >= 1 else None)
        is_poisson = kind == "HalfPoissonLoss" or getattr(self.model, "criterion", "") == "poisson"
        return Family(1 if is_poisson else 2 if kind == "HalfGammaLoss" else None)

    def meaning(self) -> Meaning:
        model = self.model
        if self._is("OutlierMixin"):
            return Meaning("score", score="normality score")
        if self._is("ClusterMixin") and hasattr(model, "cluster_centers_"):
            return Meaning("label", tuple(range(len(model.cluster_centers_))), score="cluster")
        if self._is("RegressorMixin"):
            return Meaning("amount", link=link_of(model))
        network = getattr(model, "out_activation_", "") == "logistic" and model.n_outputs_ > 1
        if network or getattr(model, "multilabel_", False):
            return Meaning("tags")
        return super().meaning()

    @property
    def method(self) -> str:
        return "decision_function" if self._is("OutlierMixin") else super().method

    @property
    def margin_scale(self) -> float:  # type: ignore[override]
        """The exponential loss gives half the log-odds."""
        return 2.0 if self._is("GradientBoostingClassifier") and self.model.loss == "exponential" else 1.0

    @property
    def margin(self) -> Call | None:
        model, scale = self.model, self.margin_scale
        if scale != 1:
            return lambda table: scale * model.decision_function(table)
        if getattr(model, "decision_function_shape", "") == "ovo":  # a score for each pair of classes
            model = copy.copy(model).set_params(decision_function_shape="ovr")
        return getattr(model, "decision_function", None)

    @property
    def votes(self) -> bool:  # type: ignore[override]
        return self._is("BaseSVC", "OneVsOneClassifier")

    def cut_off(self) -> CutOff | None:
        model = self.model
        if not self._is(*THRESHOLD_WRAPPERS):
            return None
        method = model.response_method
        on_margin = method == "decision_function" or (
            method == "auto" and not hasattr(model, "predict_proba")
        )
        if hasattr(model, "best_threshold_"):
            value, positive = model.best_threshold_, model._curve_scorer._get_pos_label()
        else:
            value, positive = model.threshold, model.pos_label
        value = 0.5 * (not on_margin) if value == "auto" else float(value)
        if positive is not None and positive == model.classes_[0]:
            value = float(np.nextafter((not on_margin) - value, np.inf))
        return CutOff(value, on_margin)

    def trees(self, encoding: Encoding) -> Trees | None:
        if self._is("BaseHistGradientBoosting"):
            return read_histogram_boosting(self.model)
        if self._is("BaseGradientBoosting"):
            return read_boosting(self.model)
        if self._is("ForestRegressor", "ForestClassifier"):
            return read_forest(self.model, self.model.estimators_)
        return read_forest(self.model, [self.model]) if self._is("BaseDecisionTree") else None

    def linear(self) -> Linear | None:
        model = self.model.estimator_ if self._is("RANSACRegressor") else self.model
        slopes = getattr(model, "coef_", None)
        if slopes is None:
            return None
        slopes = np.atleast_2d(slopes.toarray() if sparse.issparse(slopes) else slopes).astype(float)
        found = Linear(slopes, np.zeros(len(slopes)) + getattr(model, "intercept_", 0.0))
        if self._is("LogisticRegression") and len(self.classes) == 2:
            inverse = getattr(model, "C", None)  # which alpha replaces, from scikit-learn 1.10
            free = (1 / float(inverse) if isinstance(inverse, Real) else model.alpha) <= NO_PENALTY
            found = found._replace(fit="logistic")
        elif self._is("LinearRegression", "Ridge", "Lasso", "ElasticNet") or (
            self.family().power and link_of(model) == "log"
        ):
            free = not (np.any(getattr(model, "alpha", 0)) or getattr(model, "positive", False))
            found = found._replace(fit="log" if self.family().power else "squares")
        else:
            return found
        return found._replace(fit=found.fit if free else "penalised", has_intercept=model.fit_intercept)

    def split_totals(self) -> pd.DataFrame | None:
        model = self.model
        if self._is("BaseHistGradientBoosting"):
            nodes = np.concatenate([tree.nodes for stage in model._predictors for tree in stage])
            nodes = nodes[nodes["is_leaf"] == 0]
            splits = {"weight": 1, "total_gain": nodes["gain"], "total_cover": nodes["count"] * 1.0}
            return pd.DataFrame(splits).groupby(column_order(model)[nodes["feature_idx"]]).sum()
        several = self._is("BaseForest", "BaseGradientBoosting", "BaseWeightBoosting")
        trees: list[Any] = [
            getattr(one, "tree_", None) for one in np.ravel(model.estimators_ if several else [model])
        ]
        if None in trees or not hasattr(model, "feature_importances_"):
            return None
        column = np.concatenate([tree.feature for tree in trees])
        cover = np.concatenate([tree.weighted_n_node_samples for tree in trees])[column >= 0]
        column, width = column[column >= 0], model.n_features_in_
        return pd.DataFrame(
            {
                "weight": np.bincount(column, minlength=width),
                "total_gain": np.nan_to_num(model.feature_importances_),
                "total_cover": np.bincount(column, cover, width),
            }
        )


def read_forest(model: Any, parts: Sequence[Any]) -> Trees:
    if model.n_outputs_ > 1:
        raise Unreadable("its trees predict several targets at once")
    trees = join(parts, 1 / len(parts))
    trees.levels = coded_levels(model)
    return trees


def read_boosting(model: Any) -> Trees:
    if model.init_ != "zero" and model.init is not None:
        raise Unreadable("its boosting starts from another model")
    rounds, width = model.estimators_.shape
    trees = join(model.estimators_.ravel(), model.learning_rate)
    trees.outputs, trees.base = np.tile(np.arange(width), rounds), np.zeros(width)
    if model.init_ != "zero":
        from sklearn.ensemble._gb import _init_raw_predictions

        row = np.zeros((1, model.n_features_in_))
        trees.base = _init_raw_predictions(row, model.init_, model._loss, hasattr(model, "classes_"))[0]
    trees.link = link_of(model)
    if model.loss == "exponential":  # its score is half the log-odds
        trees.link, trees.values, trees.base = "logit", 2 * trees.values, 2 * trees.base
    return trees


def join(estimators: Sequence[Any], scale: float) -> Trees:
    parts = [one.tree_ for one in estimators]

    def gather(name: str) -> NDArray[Any]:
        return np.concatenate([getattr(part, name) for part in parts])

    first = 1 if parts[0].value.shape[2] == 2 else 0  # of two classes, the second tells all
    values: Floats = np.concatenate([part.value[:, 0, first:] for part in parts]) * scale
    trees = Trees(
        [part.node_count for part in parts],
        gather("children_left"),
        gather("children_right"),
        gather("feature"),
        gather("threshold"),
        gather("missing_go_to_left"),
        values=values,
        base=np.zeros(values.shape[1]),
    )
    if hasattr(parts[0], "split_kind") and ((kind := gather("split_kind")) >= LISTED).any():
        words, counts = gather("_left_cat_bitset").astype("<u4"), parts[0]._n_categories
        for node in np.flatnonzero(kind >= LISTED).tolist():
            listed = kind[node] == LISTED
            members_left = words[node] if listed else hashed(words[node, 0], counts[trees.feature[node]])
            trees.sets[node] = members_left.tobytes()
    return trees


def hashed(seed: np.uint32, count: int) -> NDArray[np.uint8]:
    """The codes that an extra tree sends left: those whose "lowbias32" hash is odd."""
    mixed = seed ^ np.arange(count, dtype=np.uint32)
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B), (16, 1)):
        mixed = (mixed ^ mixed >> shift) * np.uint32(factor)
    return np.packbits(mixed & 1, bitorder="little")


def read_histogram_boosting(model: Any) -> Trees:
    parts = [part for parts in model._predictors for part in parts]
    nodes = np.concatenate([part.nodes for part in parts])
    sizes = [len(part.nodes) for part in parts]
    owner = np.repeat(np.arange(len(parts)), sizes)
    return Trees(
        sizes,
        np.where(nodes["is_leaf"], -1, nodes["left"].astype(np.intp)),
        nodes["right"],
        column_order(model)[nodes["feature_idx"]],
        nodes["num_threshold"],
        nodes["missing_go_to_left"],
        values=nodes["value"][:, None],
        base=model._baseline_prediction.ravel(),
        outputs=np.arange(len(parts)) % model.n_trees_per_iteration_,
        link=link_of(model),
        sets={
            node: parts[owner[node]].raw_left_cat_bitsets[nodes["bitset_idx"][node]].astype("<u4").tobytes()
            for node in np.flatnonzero(nodes["is_categorical"] & ~nodes["is_leaf"]).tolist()
        },
        precision=np.float64,
        levels=coded_levels(model),
    )


def column_order(model: Any) -> Ints:
    """Histogram boosting moves its categorical columns to the front."""
    if model.is_categorical_ is None:
        return np.arange(model.n_features_in_)
    return np.argsort(~model.is_categorical_, kind="stable")


def link_of(model: Any) -> Link:
    loss = getattr(model, "_base_loss", None) or getattr(model, "_loss", None)
    return LINKS.get(type(getattr(loss, "link", None)).__name__, "identity")


def native_levels(model: Any) -> dict[int, list[Any]]:
    """The levels of each categorical column of a tree model, as its inner ordinal encoder holds them."""
    if getattr(model, "is_categorical_", None) is None:
        return {}
    encoder = next(one for _, one, _ in model._preprocessor.transformers_ if hasattr(one, "categories_"))
    positions = np.flatnonzero(model.is_categorical_).tolist()
    return {k: levels.tolist() for k, levels in zip(positions, encoder.categories_, strict=True)}


def coded_levels(model: Any) -> dict[int, Sequence[Any]]:
    """A trailing NaN stays missing, whereas None is a level to that encoder."""
    return {
        position: levels[:-1] if levels[-1] is not None and pd.isna(levels[-1]) else levels
        for position, levels in native_levels(model).items()
    }
