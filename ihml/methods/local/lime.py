"""LIME: a small linear model that imitates the real one around a row."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd

from ihml.core import limits
from ihml.engines.base import Output
from ihml.core.errors import IhmlError, require_choice, require_count
from ihml.explainer import Explainer
from ihml.core.rows import Column, Floats, Rows
from ihml.core.wording import counted, listed, number, percent
from ihml.methods.local import lime_surrogate
from ihml.results.attributions import MOST_ROWS_TOLD, Selection
from ihml.methods.local.lime_neighbours import Bins, Levels, marginals
from ihml.results.base import Part, method
from ihml.methods.rounding import snap_outputs
from ihml.methods.local.lime_surrogate import Fit, Neighbourhood, Regression, Settings

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ihml.plots.waterfalls import Bars

POOR_FIT, ROUGH_FIT, GOOD_FIT, STABLE = 0.25, 0.5, 0.8, 0.8
# A sentence leaves out what is this small beside the largest weight.
MINOR = 0.1
LEAST_STABILITY = 0.6
MOST_CELLS = 200_000_000
COLUMNS = ["row", "feature", "value", "condition", "weight"]
T = TypeVar("T")


class Lime(Selection):
    """Columns: row, feature, value, condition, weight."""

    title = "LIME"
    amount = "weight"

    @property
    def fit(self) -> pd.DataFrame:
        """For each row: how well the local model fits, how stable it is, and the settings used."""
        return self.stacked([part.facts["fit"] for part in self.parts])

    @property
    def _sound(self) -> bool:
        """A neighbourhood in which the prediction never changes has no R², and nothing to get wrong."""
        fit = self.fit
        return not ((fit["r2"] < POOR_FIT) | (fit["stability"] < LEAST_STABILITY)).any()

    def case_name(self, part: Part, place: int) -> str:
        return f"row {part.facts['rows'][place]}"

    def describe(self, part: Part) -> str:
        fits = part.facts["fit"]
        told = [self.story(part, place) for place in range(min(len(fits), MOST_ROWS_TOLD))]
        if len(fits) > len(told):
            poor = int((fits["r2"] < POOR_FIT).sum())
            told.append(f"The fit is poor for {poor or 'none'} of the {counted(len(fits), 'row')} explained.")
        return " ".join(told)

    def story(self, part: Part, place: int) -> str:
        subject, fit, lines = part.subject, part.facts["fit"].iloc[place], self.lines(part, place)
        start = f"Around {self.case_name(part, place)}"
        if not len(lines):
            if fit["effective_size"] < 2:
                return f"{start}, the kernel is too narrow to reach any neighbour; widen it."
            return f"{start}, no feature that could be varied changes the {subject.quantity}."
        leading = lines[lines["weight"].abs() >= MINOR * lines["weight"].abs().max()][:3]
        terms = listed(
            f"{condition} ({subject.amount(weight, signed=True)})"
            for condition, weight in leading[["condition", "weight"]].to_numpy()
        )
        numbers = (
            f"R² {fit['r2']:.2f}; it gives {subject.amount(fit['local_prediction'])} "
            f"where the model gives {subject.amount(fit['prediction'])}"
        )
        if fit["effective_size"] < surrogate.ROWS_PER_FEATURE * len(lines):
            size = number(round(fit["effective_size"], 1), digits=2)
            verdict = f"rests on an effective sample of only {size}, too few to trust it ({numbers})"
        elif fit["r2"] < POOR_FIT:
            verdict = f"is poor ({numbers}), so these weights should not be quoted"
        elif fit["r2"] < ROUGH_FIT:
            verdict = f"is loose ({numbers}), so these weights are a rough guide"
        else:
            verdict = f"is {'good' if fit['r2'] >= GOOD_FIT else 'fair'} ({numbers})"
        if fit["stability"] < STABLE:
            verdict += f"; another draw keeps only {percent(fit['stability'])} of the weight"
        if subject.classifier and subject.scale == "response" and not 0 <= fit["local_prediction"] <= 1:
            verdict += ". Being linear, it can leave the range of a probability"
        return f"{start}, the local model of the {subject.quantity} leans most on {terms}. Its fit {verdict}."

    def plot(self, ax: "Axes | None" = None, *, row: Any = None, top: int = 15) -> "Axes":
        """The weights as bars, with a panel for each row, or for ``row``."""
        from ihml.plots.waterfalls import weight_bars

        return weight_bars(ax, [self.bars(*panel, top) for panel in self.chosen(row)], "local weight on the")

    def bars(self, part: Part, place: int, title: str, top: int) -> "Bars":
        from ihml.plots.waterfalls import Bars

        require_count("top", top)
        fit, amount = part.facts["fit"].iloc[place], part.subject.amount
        note = "" if math.isnan(fit["r2"]) else f"R² {fit['r2']:.2f}; "
        note += f"local model {amount(fit['local_prediction'])}, real model {amount(fit['prediction'])}"
        return Bars(title, note, part.subject, self.lines(part, place).set_index("condition")["weight"][:top])


@method
def lime(
    ex: Explainer,
    rows: Any,
    n_features: int = 10,
    n_bins: int | None = 4,
    n_permutations: int = 5000,
    distance: str = "gower",
    kernel_width: float | None = None,
    selection: str = "auto",
    spacing: str = "quantile",
    labels: Any = None,
    n_labels: int | None = None,
    tune: bool = False,
    stability: str | None = "auto",
    scale: str = "response",
) -> Lime:
    """A weighted linear model of the prediction around each row.

    Parameters
    ----------
    rows : 0-based positions in ``X``, or a table of new rows.
    n_features : how many features the local model keeps.
    n_bins : bins of a numeric feature. None draws its own values, and weights are per standard deviation.
    n_permutations : neighbours drawn for each row.
    distance : "gower", "euclidean", "manhattan", "maximum", "canberra" or "binary".
    kernel_width : smaller is more local. By default ``0.75 * sqrt(features)``, and no kernel for "gower".
    selection : "forward_selection", "highest_weights", "lasso_path", "tree", "none" or "auto".
    spacing : "quantile" or "even" bins.
    labels, n_labels : the classes to explain, or how many of each row's likeliest.
    tune : also try other bins, kernels and selections, and keep what scores best on fresh neighbours.
    stability : "auto" refits on resamples of the neighbours, "redraw" on new ones; None skips it.
    scale : "response" or "link".
    """
    asked = Settings(n_features, n_permutations, distance, kernel_width, selection)
    if n_bins is not None:
        require_count("n_bins", n_bins, least=2, most=limits.GRID_POINTS)
    require_choice("spacing", spacing, ("quantile", "even"))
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
        table, facts = tabulate(lines[column], fits[column])
        facts["features"] = list(ex.features)
        parts.append(Part(subject, table, len(source), ex.seed, False, {"neighbours": n_permutations}, facts))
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
        "stability": surrogate.stability(repeats),
        "n_features": len(fit.chosen),
        "n_permutations": used.n_permutations,
        "distance": used.distance,
        "kernel_width": used.width(near.design.shape[1]) or math.nan,
        "selection": used.selector,
    }


def tabulate(
    lines: list[tuple[Any, ...]], records: list[dict[str, Any]]
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """A part's table and facts. Each line ends in its row's place among the ``records``."""
    table = pd.DataFrame(lines, columns=[*COLUMNS, "place"], dtype=object)
    table = table.astype({"row": int, "feature": str, "condition": str, "weight": float})
    fit = pd.DataFrame(records)
    return table[COLUMNS], {"fit": fit, "rows": fit["row"].to_numpy(), "places": table["place"].to_numpy()}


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

    def once(self, key: Any, make: Callable[[], T]) -> T:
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
        design, gower = np.empty((len(points), self.size)), np.zeros(self.size)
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
            return [self.regression(bins, settings, stream) for stream in range(surrogate.REPEATS)]
        whole, random = self.regression(bins, settings), self.ex.sampling.random("lime", self.row)
        return self.once(whole, lambda: surrogate.resampled(whole.near, whole.shares, random))

    def tuned(
        self, k: int, n_bins: int | None, asked: Settings
    ) -> tuple[int | None, Settings, dict[str, float]]:
        """The bins and settings that best predict one fresh neighbourhood, of unbinned values."""
        fresh, usual = (
            self.once("fresh", lambda: self.draw(None, "fresh")),
            0.75 * math.sqrt(len(self.ex.features)),
        )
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
            for settings in candidates:
                fit = self.regression(bins, settings).fit(k, settings)
                score = 1 - closeness @ (truth - fit.predict(design)) ** 2 / total if varies else math.nan
                trials.append((fit.trusted and len(fit.chosen) > 0, score, bins, settings))
        sound = [trial for trial in trials if trial[0]]
        _, score, bins, settings = max(sound, key=lambda trial: trial[1], default=trials[0])
        return bins, settings, {"score": score, "untuned_score": trials[0][1]}
