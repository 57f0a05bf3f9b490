"""LIME: a small linear model that imitates the real one around a row."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from ihml.core import limits
from ihml.core.choices import Distance, Scale, Selector, Spacing
from ihml.core.errors import IhmlError, require_choice, require_count
from ihml.core.rows import Column, Floats, Rows, RowSelection
from ihml.core.subject import Subject
from ihml.engines.base import Output
from ihml.explainer import Explainer
from ihml.methods.local import lime_surrogate
from ihml.methods.local.lime_neighbours import Bins, Levels, marginals
from ihml.methods.local.lime_surrogate import Fit, Neighbourhood, Regression, Settings
from ihml.methods.method import method
from ihml.results.lime import Lime, LimePart
from ihml.sampling import snap_outputs

MOST_CELLS = 200_000_000
COLUMNS = ["row", "feature", "value", "condition", "weight"]


@method
def lime(
    ex: Explainer,
    rows: RowSelection,
    n_features: int = 10,
    n_bins: int | None = 4,
    n_permutations: int = 5000,
    distance: Distance = "gower",
    kernel_width: float | None = None,
    selection: Selector = "auto",
    spacing: Spacing = "quantile",
    labels: Any = None,
    n_labels: int | None = None,
    tune: bool = False,
    stability: Literal["auto", "redraw"] | None = "auto",
    scale: Scale = "response",
) -> Lime:
    """Fit a small linear model to the predictions around each row: LIME.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model and its table, or several to compare.
    rows : int, list of int or table
        The rows to explain: 0-based positions in ``ex.X``, a boolean mask, or a table of new rows.
    n_features : int, default 10
        How many features the local model keeps.
    n_bins : int or None, default 4
        How many bins a numeric feature gets. With None, its observed values are drawn, and its weight is per
        standard deviation.
    n_permutations : int, default 5000
        How many neighbours are drawn for each row.
    distance : {"gower", "euclidean", "manhattan", "maximum", "canberra", "binary"}, default "gower"
        How a neighbour's distance from the row is measured.
    kernel_width : float, optional
        Smaller is more local. By default 0.75 times the root of the number of features; "gower" uses a kernel
        only if a width is given.
    selection : {"auto", "forward_selection", "highest_weights", "lasso_path", "tree", "none"}
        How the features are chosen. "auto", the default, is forward selection for up to six, else highest
        weights.
    spacing : {"quantile", "even"}, default "quantile"
        How the bins are spaced.
    labels : object or list, optional
        The classes to explain. By default, the explainer's.
    n_labels : int, optional
        In place of ``labels``, how many of each row's likeliest classes to explain.
    tune : bool, default False
        Whether to try other bins, kernels and selections too, and keep what fits new neighbours best.
    stability : {"auto", "redraw"} or None, default "auto"
        How the fit is repeated to test it: on halves of the neighbours, on new ones, or not at all. "auto"
        also draws new ones if a few neighbours hold all the weight.
    scale : {"response", "link"}, default "response"
        The prediction or probability itself, or its log-odds, logarithm or class margin.

    Returns
    -------
    Lime
        Its table has row, feature, value, condition and weight. ``.fit`` says how well each local model fits.

    Notes
    -----
    Neighbours are drawn feature by feature, and recoded as 1 where they share the row's bin or level. A ridge
    regression of the model's predictions on these codes is fitted, in which nearer neighbours count more. Its
    weights do not sum to the prediction. Check ``.sound`` before you quote them.

    References
    ----------
    .. [1] Ribeiro, M. T., Singh, S. and Guestrin, C. (2016). "Why Should I Trust You?": Explaining the
       Predictions of Any Classifier. KDD.

    Examples
    --------
    >>> import ihml
    >>> import pandas as pd
    >>> X = pd.DataFrame({"area": [50, 70, 90, 110], "age": [30, 10, 40, 20]})
    >>> ex = ihml.Explainer(lambda X: 2 * X["area"] - X["age"], X)
    >>> local = ihml.lime(ex, rows=[0], n_features=1)
    >>> local.table["feature"].tolist(), local.sound
    (['area'], True)
    """
    asked = Settings(n_features, n_permutations, distance, kernel_width, selection)
    if n_bins is not None:
        require_count("n_bins", n_bins, least=2, most=limits.GRID_POINTS)
    require_choice("spacing", spacing, get_args(Spacing))
    require_choice("stability", stability, ("auto", "redraw", None))
    cells = n_permutations * len(ex.features)
    limits.require_within("Neighbours times features", cells, MOST_CELLS, "Lower n_permutations.")
    cases, out = ex.cases(rows), ex.output(scale)
    source = ex.sampling.background_within(lambda count: 10 * count, least=n_permutations)
    wanted = classes_by_row(ex, cases, labels, n_labels)

    lines: dict[int, list[tuple[Any, ...]]] = {}
    fits: dict[int, list[dict[str, Any]]] = {}
    for place, (position, columns) in enumerate(zip(cases.positions, wanted, strict=True)):
        case = dict(cases.frame.iloc[place : place + 1].items())
        around = Around(ex, case, position, source, spacing, n_permutations, Output(out.scale, columns))
        for k, column in enumerate(columns):
            bins, settings, scores = around.tuned(k, n_bins, asked) if tune else (n_bins, asked, {})
            fit = around.regression(bins, settings).fit(k, settings)
            others = (
                around.repeats(bins, settings, stability == "redraw" or not fit.trusted) if stability else []
            )
            repeats = [other.fit(k, settings) for other in others]
            own_lines, own_fits = lines.setdefault(column, []), fits.setdefault(column, [])
            for j, weight in zip(fit.chosen, fit.weights, strict=True):
                feature = around.features(bins)[j]
                value = case[feature.name]
                condition = feature.condition(value, ex.labels)
                own_lines.append((position, feature.name, value.iloc[0], condition, weight, len(own_fits)))
            record = fit_record(fit, around.neighbourhood(bins), k, repeats, settings)
            own_fits.append({"row": position, **record, "n_bins": bins, **scores})

    parts = []
    explained = Output(out.scale, tuple(fits))
    for column, subject in zip(fits, ex.subjects(explained), strict=True):
        made = len(source), ex.seed, n_permutations
        parts.append(lime_part(subject, lines[column], fits[column], ex.features, *made))
    return Lime(tuple(parts))


def fit_record(
    fit: Fit, near: Neighbourhood, k: int, repeats: Sequence[Fit], used: Settings
) -> dict[str, Any]:
    return {
        "r2": fit.r2,
        "intercept": fit.intercept,
        "local_prediction": fit.predict(near.design[:1])[0],
        "prediction": near.outputs[0, k],
        "effective_size": fit.effective_size,
        "stability": lime_surrogate.stability(repeats),
        "n_features": len(fit.chosen),
        "n_permutations": used.n_permutations,
        "distance": used.distance,
        "kernel_width": used.width(near.design.shape[1]) or math.nan,
        "selection": used.selector,
    }


def lime_part(
    subject: Subject,
    lines: list[tuple[Any, ...]],
    records: list[dict[str, Any]],
    features: Sequence[str],
    rows_used: int,
    seed: int,
    neighbours: int,
) -> LimePart:
    """Each line ends in its row's place among the ``records``."""
    table = pd.DataFrame(lines, columns=[*COLUMNS, "place"], dtype=object)
    table = table.astype({"row": int, "feature": str, "condition": str, "weight": float})
    fit, made = pd.DataFrame(records), (rows_used, seed, False, {"neighbours": neighbours})
    rows, places = fit["row"].to_numpy(), table["place"].to_numpy()
    return LimePart(subject, table[COLUMNS], *made, rows=rows, places=places, fit=fit, features=features)


def classes_by_row(ex: Explainer, cases: Rows, labels: Any, n_labels: int | None) -> list[tuple[int, ...]]:
    if labels is None and n_labels is None:
        return [ex.outputs] * len(cases)
    if not ex.classes or (labels is not None and n_labels is not None):
        raise IhmlError("Pass labels or n_labels, not both, and only for a classifier.")
    if labels is not None:
        names = list(labels) if np.ndim(labels) else [labels]
        require_count("The number of labels", len(names))
        return [tuple(dict.fromkeys(ex.for_output(name).outputs[0] for name in names))] * len(cases)
    require_count("n_labels", n_labels, most=len(ex.classes))
    chances = ex.engine.predict(cases, ex.output(every_class=True))
    return [tuple(row[:n_labels].tolist()) for row in np.argsort(-chances, axis=1, kind="stable")]


@dataclass
class Around:
    """One row's neighbourhoods and regressions, each made once."""

    ex: Explainer
    case: dict[str, pd.Series]
    row: int
    source: Rows
    spacing: str
    size: int
    out: Output
    made: dict[Any, Any] = field(default_factory=dict)

    def once[T](self, key: Any, make: Callable[[], T]) -> T:
        if key not in self.made:
            self.made[key] = make()
        return self.made[key]

    def features(self, bins: int | None) -> list[Levels | Bins]:
        names, spacing = self.ex.features, self.spacing
        return self.source.prepared(
            ("lime", bins, spacing), lambda rows: marginals(rows, names, bins, spacing)
        )

    def draw(self, bins: int | None, stream: object) -> tuple[list[Floats], Floats]:
        """Each feature's points, the case's first, and the model's outputs there."""
        random, points, columns = self.ex.sampling.random("lime", self.row, stream), [], {}
        for feature in self.features(bins):
            own, drawn = self.case[feature.name], feature.draw(self.size, random)
            drawn[0] = feature.point(own)
            points.append(drawn)
            columns[feature.name] = feature.column(drawn, own)
        if exposure := self.ex.exposure:
            own = self.case[exposure].reset_index(drop=True)
            columns[exposure] = Column(own, np.zeros(self.size, np.intp))
        rows = Rows({name: columns[name] for name in self.ex.model.columns})
        return points, snap_outputs(self.ex, self.ex.engine.predict(rows, self.out), self.out)

    def recoded(self, bins: int | None, points: list[Floats], outputs: Floats) -> Neighbourhood:
        design, gower = np.empty((len(points), self.size), bool if bins else float), np.zeros(self.size)
        for j, feature in enumerate(self.features(bins)):
            design[j] = feature.recode(points[j])
            gower += feature.distances(points[j])
        return Neighbourhood(design.T, gower / len(points), outputs)

    def neighbourhood(self, bins: int | None, stream: int = 0) -> Neighbourhood:
        return self.once((bins, stream), lambda: self.recoded(bins, *self.draw(bins, stream)))

    def regression(self, bins: int | None, settings: Settings, stream: int = 0) -> Regression:
        near, key = self.neighbourhood(bins, stream), (bins, stream, settings.distance, settings.kernel_width)
        return self.once(key, lambda: Regression(near, near.weights(settings)))

    def repeats(self, bins: int | None, settings: Settings, redraw: bool) -> list[Regression]:
        """Resamples cannot stand in for new draws where a few neighbours hold all the weight."""
        if redraw:
            return [self.regression(bins, settings, stream) for stream in range(lime_surrogate.REPEATS)]
        whole, random = self.regression(bins, settings), self.ex.sampling.random("lime", self.row)
        return self.once(whole, lambda: lime_surrogate.resampled(whole.near, whole.shares, random))

    def tuned(
        self, k: int, n_bins: int | None, asked: Settings
    ) -> tuple[int | None, Settings, dict[str, float]]:
        """The bins and settings that best predict one fresh neighbourhood, of unbinned values."""
        fresh = self.once("fresh", lambda: self.draw(None, "fresh"))
        usual = lime_surrogate.usual_width(len(self.ex.features))
        kernels = [("gower", None), ("gower", 0.25), *(("euclidean", usual / by) for by in (1, 2, 3))]
        selections = ["none"] if asked.selection == "none" else ["highest_weights", "forward_selection"]
        candidates = [asked] + [
            replace(asked, distance=distance, kernel_width=width, selection=selection)
            for distance, width in kernels
            for selection in selections
        ]
        trials: list[tuple[bool, Any, int | None, Settings]] = []
        for bins in dict.fromkeys([n_bins] if n_bins is None else [n_bins, 4, 10]):
            design, gower, outputs = self.recoded(bins, *fresh)
            truth, closeness = outputs[:, k], 1 - gower
            total = closeness @ (truth - np.average(truth, weights=closeness)) ** 2
            varies = total > 0 and np.ptp(truth) > 0
            near = self.neighbourhood(bins)
            for _, (first, *alike) in groupby(candidates, lambda one: (one.distance, one.kernel_width)):
                regression = Regression(near, near.weights(first))  # too large to keep them all
                for settings in (first, *alike):
                    fit = regression.fit(k, settings)
                    score = 1 - closeness @ (truth - fit.predict(design)) ** 2 / total if varies else math.nan
                    trials.append((fit.trusted and len(fit.chosen) > 0, score, bins, settings))
        sound = [trial for trial in trials if trial[0]]
        _, score, bins, settings = max(sound, key=lambda trial: trial[1], default=trials[0])
        return bins, settings, {"score": score, "untuned_score": trials[0][1]}
