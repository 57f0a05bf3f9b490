"""Each method carried out by hand on a few rows, with an exercise. For teaching, not for measuring."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ihml.core import limits
from ihml.core.errors import NotApplicable, require_choice
from ihml.explainer import Explainer
from ihml.core.rows import Bools, Column, Floats, Rows
from ihml.core.wording import decimals, listed, number
from ihml.methods.rounding import snap_to_zero, snap_outputs

Origin = Mapping[str, int]  # the row from which a feature takes its value
MOST_ROWS = 12


@dataclass(frozen=True, eq=False)
class Worked:
    """A small table of worded cells, with the sentences before and after it, and an exercise on it."""

    setup: str
    table: pd.DataFrame
    marked: Bools  # the cells that the method changed
    caption: str
    outcome: str
    question: str
    answer: str


class Changed(str):
    """A cell to which the reader's eye should go."""


class Desk:
    """A few rows and features, and the means to word and predict mixtures of them."""

    def __init__(self, ex: Explainer, rows: Sequence[int], features: Sequence[str]) -> None:
        self.ex = ex.for_output(ex.classes[ex.outputs[0]]) if len(ex.outputs) > 1 else ex
        self.rows, self.cases = list(rows), ex.cases(rows)
        varying = [name for name in features if ex.X[name].iloc[self.rows].nunique(dropna=False) > 1]
        self.features = varying[:3]
        if len(self.rows) < 2:
            raise NotApplicable("A worked example needs two rows, and only one is explained.")
        if not self.features:
            raise NotApplicable("These rows are too much alike for a worked example.")
        self.names = [ex.labels.name(name) for name in self.features]
        (self.subject,) = self.ex.subjects(self.ex.output())
        self.quantity = self.subject.quantity

    def predict(self, row: int, origin: Origin) -> float:
        return float(self.column(origin)[self.rows.index(row)])

    def column(self, origin: Origin) -> Floats:
        """Every row's prediction with these values in place of its own."""
        own = np.arange(len(self.rows))
        sources = (self.rows.index(origin[name]) if name in origin else own for name in self.features)
        return self.mixtures[own, *sources]

    @cached_property
    def mixtures(self) -> Floats:
        """Predictions by the row, then by the row from which each feature comes: all in one call."""
        shape = (len(self.rows),) * (1 + len(self.features))
        row, *sources = np.indices(shape).reshape(len(shape), -1)
        given = dict(zip(self.features, sources, strict=True))
        columns = {name: Column(values, given.get(name, row)) for name, values in self.cases.frame.items()}
        out = self.ex.output()
        predictions = snap_outputs(self.ex, self.ex.engine.predict(Rows(columns), out), out)
        return as_printed(predictions.reshape(shape))

    def amount(self, value: float, *, signed: bool = False) -> str:
        """A prediction as it is; anything else is a sum of predictions, which may have cancelled."""
        size = 0 if value in self.mixtures else np.abs(self.mixtures).max()
        return self.subject.amount(float(snap_to_zero(value, size)), signed=signed)

    def value(self, feature: str, row: int) -> str:
        return self.ex.labels.value(feature, self.ex.X[feature].iloc[row])

    def amounts(self, values: Any) -> str:
        return listed(map(self.amount, values))

    def change(self, value: float) -> str:
        return self.amount(value, signed=True)

    def spread(self, feature: str) -> list[int]:
        """The rows with distinct values of a feature, from its lowest value to its highest."""
        values = self.ex.X[feature].iloc[self.rows].drop_duplicates()
        return list(values.sort_values(key=lambda v: v.astype(str) if v.dtype == object else v).index)

    def pair(self) -> tuple[str, str]:
        if len(self.features) < 2:
            raise NotApplicable("A worked example needs two features that differ between these rows.")
        return self.features[0], self.features[1]


def as_printed(values: Any) -> Any:
    """Rounded as the page shows them, so that a reader's own sums come out."""
    return np.vectorize(lambda value: round(value, decimals(value)), otypes=[float])(values)[()]


def worked(setup: str, header: list[str], lines: list[list[str]], *texts: str) -> Worked:
    marked = np.array([[isinstance(cell, Changed) for cell in line] for line in lines])
    return Worked(setup, pd.DataFrame(lines, columns=header, dtype=object), marked, *texts)


def permutation(desk: Desk) -> Worked:
    ex, rows, feature, name = desk.ex, desk.rows, desk.features[0], desk.names[0]
    y = ex.require_target("Permutation importance")[rows]
    if np.isnan(y).any():
        raise NotApplicable("A worked example needs the target of every explained row.")
    truth = (y == ex.outputs[0]).astype(float) if ex.classes else y

    def error(predictions: Any) -> float:
        return as_printed(np.sqrt(np.mean((np.asarray(predictions) - truth) ** 2)))

    donors = rows[1:] + rows[:1]
    before = desk.column({})
    after, other = (
        [desk.predict(row, {shuffled: donor}) for row, donor in zip(rows, donors, strict=True)]
        for shuffled in (feature, desk.features[-1])
    )
    lines = [
        [str(row), desk.value(feature, row), Changed(desk.value(feature, donor)), *map(desk.amount, numbers)]
        for row, donor, *numbers in zip(rows, donors, truth, before, after, strict=True)
    ]
    return worked(
        f"Take {len(rows)} rows, and let each take its {name} from the next. All else stays as it is."
        + (" The actual value is 1 for a row of this class and 0 otherwise." if ex.classes else ""),
        ["Row", name, "Shuffled", "Actual", "Predicted before", "Predicted after"],
        lines,
        f"The {desk.quantity} before and after shuffling {name}. Shuffled values are in bold.",
        f"The root mean squared error (RMSE) goes from {desk.amount(error(before))} to "
        f"{desk.amount(error(after))}. The difference, {desk.change(error(after) - error(before))}, is the "
        f"importance of {name} on these rows. The real method uses many rows and several shuffles.",
        f"Shuffling {desk.names[-1]} in the same way gives the predictions {desk.amounts(other)}. "
        "What is its importance on these rows?",
        f"Against the actual values, the RMSE is {desk.amount(error(other))}. Less the original "
        f"{desk.amount(error(before))}, that leaves {desk.change(error(other) - error(before))}.",
    )


def partial_dependence(desk: Desk) -> Worked:
    feature, name = desk.features[0], desk.names[0]
    grid = desk.spread(feature)
    shown, asked = (grid[:1] + grid[2:], grid[1]) if len(grid) > 2 else (grid, grid[-1])
    lines = []
    for copy, donor in enumerate(shown, 1):
        predictions = desk.column({feature: donor})
        for row, prediction in zip(desk.rows, predictions, strict=True):
            kept = [desk.value(other, row) for other in desk.features[1:2]]
            first, last = row == desk.rows[0], row == desk.rows[-1]
            lines.append([str(copy) * first, str(row), Changed(desk.value(feature, donor)), *kept])
            lines[-1] += [desk.amount(prediction), desk.amount(predictions.mean()) * last]
    means = as_printed([desk.column({feature: donor}).mean() for donor in shown])
    further = desk.column({feature: asked})
    return worked(
        f"Take {len(desk.rows)} rows and make {len(shown)} copies of them. In each copy, give every row the "
        f"same {name}, and ask the model again.",
        ["Copy", "Row", *desk.names[:2], "Prediction", "Mean of the copy"],
        lines,
        f"Partial dependence of the {desk.quantity} on {name}, by hand. Values that were set are in bold.",
        f"The means, {desk.amounts(means)}, are points on the partial dependence curve of these rows.",
        f"With {name} set to {desk.value(feature, asked)}, the model predicts {desk.amounts(further)}. "
        "What is the partial dependence there, and how far is it from the first copy’s?",
        f"It is their mean, {desk.amount(further.mean())}: "
        f"a change of {desk.change(as_printed(further.mean()) - means[0])}.",
    )


def ice(desk: Desk) -> Worked:
    feature, name = desk.features[0], desk.names[0]
    grid = desk.spread(feature)
    curves = np.column_stack([desk.column({feature: donor}) for donor in grid])
    named = zip([*map(str, desk.rows), "Mean"], np.vstack([curves, curves.mean(axis=0)]), strict=True)
    rises = curves[:, -1] - curves[:, 0]
    return worked(
        f"Set {name} to each of {len(grid)} values in turn, and keep every row’s predictions apart.",
        ["Row", *(f"At {desk.value(feature, donor)}" for donor in grid)],
        [[row, *map(desk.amount, curve)] for row, curve in named],
        f"The {desk.quantity} as {name} changes. Each line is one ICE curve.",
        "Read across a line for one row’s curve. The last line, their mean, is the partial dependence.",
        "Centre each curve by subtracting its first value. Where do the centred curves end, and would they "
        f"end together if {name} interacted with nothing?",
        f"They end at {listed(map(desk.change, rises))}. If the feature’s effect simply added to the others, "
        f"all would end at their mean, {desk.change(rises.mean())}.",
    )


def interaction(desk: Desk) -> Worked:
    first, second = desk.pair()
    (a, *_, b), (c, *_, d) = desk.spread(first), desk.spread(second)
    means = as_printed([[desk.column({first: i, second: j}).mean() for j in (c, d)] for i in (a, b)])
    steps = means[:, 1] - means[:, 0]
    lines = [
        [desk.value(first, donor), *map(desk.amount, line), Changed(desk.change(step))]
        for donor, line, step in zip((a, b), means, steps, strict=True)
    ]
    return worked(
        f"Give {len(desk.rows)} rows each combination of two values of {desk.names[0]} and two of "
        f"{desk.names[1]}, and average the predictions.",
        [desk.names[0], *(f"{desk.names[1]} = {desk.value(second, j)}" for j in (c, d)), "Difference"],
        lines,
        f"The mean {desk.quantity} at four combinations of two features.",
        f"Without an interaction the two differences would be equal. Here they are "
        f"{desk.amount(abs(steps[1] - steps[0]))} apart. H measures such gaps over all rows.",
        "Cover the second line’s second mean. What would it be if the two features did not interact?",
        f"{desk.amount(means[1, 0])} and the first line’s difference of {desk.change(steps[0])} give "
        f"{desk.amount(means[1, 0] + steps[0])}. The model’s own value is {desk.amount(means[1, 1])}.",
    )


def lime(desk: Desk) -> Worked:
    case, features = desk.rows[0], desk.features
    values = desk.ex.X.iloc[desk.rows]
    donors = {name: values[name].drop_duplicates().index[1] for name in features}
    same = np.array(list(itertools.product((1, 0), repeat=len(features))))
    origins = [{n: donors[n] for n, kept in zip(features, line, strict=True) if not kept} for line in same]
    predictions = np.array([desk.predict(case, origin) for origin in origins])
    weights = np.sqrt(np.exp(-(1 - same).sum(axis=1) / (0.75**2 * len(features))))
    design, root = np.column_stack([np.ones(len(same)), same]), np.sqrt(weights)
    fitted = as_printed(np.linalg.lstsq(design * root[:, None], predictions * root, rcond=None)[0])
    lines = [
        [Changed(desk.value(n, origin[n])) if n in origin else desk.value(n, case) for n in features]
        + [" ".join(map(str, code)), number(weight, digits=2), desk.amount(prediction)]
        for origin, code, weight, prediction in zip(origins, same, weights, predictions, strict=True)
    ]
    effects = [f"{desk.change(w)} for {name}" for w, name in zip(fitted[1:], desk.names, strict=True)]
    return worked(
        f"Make neighbours of row {case} by changing {listed(desk.names)}. Code each feature 1 where it is "
        "as in the row and 0 where it is not. The more that changed, the less the neighbour counts.",
        [*desk.names, "Code", "Weight", "Prediction"],
        lines,
        f"Row {case} (the first line) and its neighbours. Changed values are in bold.",
        f"A weighted regression of the predictions on the codes gives an intercept of "
        f"{desk.amount(fitted[0])}, with {listed(effects)}. Those coefficients are the explanation.",
        f"What does this small regression predict for row {case} itself, and how far off is it?",
        f"All of the row’s codes are 1, so add the intercept and every coefficient: "
        f"{desk.amount(fitted.sum())}. The model predicts {desk.amount(predictions[0])}, so the regression "
        f"is off by {desk.amount(abs(fitted.sum() - predictions[0]))}.",
    )


def shapley(desk: Desk) -> Worked:
    (case, *others), features, name = desk.rows, desk.features, desk.names[0]
    random = desk.ex.sampling.random("worked", "shapley")
    lines, gains = [], []
    for draw, donor in enumerate(others, 1):
        order = [features[j] for j in random.permutation(len(features))]
        turn = order.index(features[0])
        origins = [dict.fromkeys(order[start:], donor) for start in (turn + 1, turn)]
        predictions = [desk.predict(case, origin) for origin in origins]
        gains.append(predictions[0] - predictions[1])
        labels = f"{draw}: row {donor}", "order " + ", ".join(str(1 + features.index(n)) for n in order)
        differences = "", desk.change(gains[-1])
        for label, origin, prediction, gain in zip(labels, origins, predictions, differences, strict=True):
            cells = [desk.value(n, donor) if n in origin else Changed(desk.value(n, case)) for n in features]
            lines.append([label, *cells, desk.amount(prediction), gain])
    return worked(
        f"To estimate what {name} contributes to row {case}, draw another row and a random order of the "
        f"features. Build two hybrids: in one, the features up to and including {name} come from row {case}; "
        f"in the other, {name} comes from the drawn row too. To keep the table small, only "
        f"{listed(desk.names)} take part, and the order numbers them from the left.",
        ["Draw", *desk.names, "Prediction", "Difference"],
        lines,
        f"Draws for the Shapley value of {name}. Values from row {case} are in bold.",
        f"The two hybrids of a draw differ in {name} alone, so their difference is its doing.",
        f"From these draws, what is the estimated Shapley value of {name}, and why do draws disagree?",
        f"It is the mean of the differences, {desk.change(float(np.mean(gains)))}. Draws disagree "
        "because each compares with another row, and because the feature’s effect may depend on the others.",
    )


def break_down(desk: Desk) -> Worked:
    case, features = desk.rows[0], desk.features
    steps = [desk.column(dict.fromkeys(features[:count], case)) for count in range(len(features) + 1)]
    means = as_printed(np.mean(steps, axis=1))
    labels = ["Nothing", *(f"{n} = {desk.value(f, case)}" for n, f in zip(desk.names, features, strict=True))]
    changes = ["", *(Changed(desk.change(step)) for step in np.diff(means))]
    late = as_printed(desk.column(dict.fromkeys(features[1:], case)).mean())
    return worked(
        f"Let {len(desk.rows)} rows stand for the whole table. Give them row {case}’s values, one feature "
        "after another, and watch their mean prediction.",
        ["Fixed next", *(f"Row {row}" for row in desk.rows), "Mean", "Contribution"],
        [
            [label, *map(desk.amount, step), desk.amount(step.mean()), change]
            for label, step, change in zip(labels, steps, changes, strict=True)
        ],
        f"The first steps of a Break Down of row {case}, by hand.",
        f"Each contribution is the change in the mean. With every feature fixed, all rows equal row {case}.",
        f"With all of these features fixed except {desk.names[0]}, the mean is {desk.amount(late)}. "
        f"What would {desk.names[0]} contribute if it came last?",
        f"{desk.amount(means[-1])} less {desk.amount(late)}, which is {desk.change(means[-1] - late)}. "
        f"Coming first, it contributed {desk.change(means[1] - means[0])}. "
        "Any gap between the two is an interaction.",
    )


EXAMPLES: dict[str, Callable[[Desk], Worked]] = {
    example.__name__: example
    for example in (permutation, partial_dependence, ice, interaction, lime, shapley, break_down)
}


def worked_example(ex: Explainer, method: str, rows: Sequence[int], features: Sequence[str]) -> Worked:
    """One method carried out by hand.

    Parameters
    ----------
    method : "permutation", "partial_dependence", "ice", "interaction", "lime", "shapley" or "break_down".
    rows : two to four positions in ``X``. Local methods explain the first.
    features : the example uses the first three that differ between the rows.
    """
    require_choice("worked example", method, EXAMPLES)
    positions = ex.cases(rows).positions.tolist()
    limits.require_within("Rows in a worked example", len(positions), MOST_ROWS, "Name two to four.")
    return EXAMPLES[method](Desk(ex, positions, features))
