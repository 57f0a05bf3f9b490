"""How often intervals hold the truth, and how often verdicts are right, over seeded tables of each world."""

import warnings
from collections.abc import Iterator
from functools import cache

import joblib
import numpy as np
import pandas as pd
from sklearn import metrics

import ihml
from benchmarks.worlds import COSTS, FEATURES, SLOPES, WORLDS, World

TABLES, TRUE_ROWS = 200, 1_000_000
# Two models that are equally good, and one that lacks the leading feature.
TWINS, WORSE = [(1.0, 0.6, 0.4, 0.0), (1.0, 0.6, 0.0, 0.4)], (0.0, 0.6, 0.0, 0.0)
CHECKS = ["baseline", "overfitting", "leak", "calibration", "drift", "segments", "groups", "overlap"]
FOUND, TOO_FEW = "flagged", "not run"


def scores(world: World, table: pd.DataFrame, predicted: np.ndarray) -> dict[str, float]:
    """By scikit-learn and NumPy alone. The first is the main score."""
    y, w = table["y"].to_numpy(), {"sample_weight": table["weight"]}
    if world.kind == "classes":
        return {
            "ROC AUC": metrics.roc_auc_score(y, predicted),
            "Average precision": metrics.average_precision_score(y, predicted),
            "Log loss": metrics.log_loss(y, predicted),
            "Brier score": metrics.brier_score_loss(y, predicted),
            "Accuracy": np.mean(y == (predicted >= 0.1)),
            "Precision": y[predicted >= 0.1].mean(),
            "Recall": np.mean(predicted[y == 1] >= 0.1),
        }
    own = {"Poisson deviance": metrics.mean_poisson_deviance(y, predicted)} if world.kind == "counts" else {}
    return own | {
        "RMSE": metrics.mean_squared_error(y, predicted, **w) ** 0.5,
        "MAE": metrics.mean_absolute_error(y, predicted, **w),
        "R²": metrics.r2_score(y, predicted, **w),
        "Mean error": 0.0,
    }


@cache
def truth(world: World, rows: int) -> dict[str, float]:
    random = np.random.default_rng(10**6)
    table = world.table(random, rows)
    predicted = world.mean(table)
    own, worse = (scores(world, table, one) for one in (predicted, world.mean(table, WORSE)))
    shuffled = scores(world, table, world.mean(table.assign(a=random.permutation(table["a"]))))
    main = next(iter(own))
    loss = "Log loss" if world.kind == "classes" else main
    y, costs = table["y"], []
    for threshold in (world.dear, 0.1):
        costs.append(np.where(predicted >= threshold, 1 - y, COSTS["false_negative"] * y).mean())
    return own | {
        "Actual / predicted": 1.0,
        "difference": worse[main] - own[main],
        "importance": shuffled[loss] - own[loss],
        "saving": costs[0] - costs[1],
    }


def holds(lines: pd.DataFrame, value: float) -> bool:
    return bool(((lines["low"] <= value) & (value <= lines["high"])).all())


def coverage(world: World, table: pd.DataFrame, true: dict[str, float]) -> dict[str, bool]:
    ex = world.explainer().on(table, "y")
    found = ihml.performance(ex)
    warned = "may be too narrow" in found.summary()
    held = {}
    for name, line in found.table.groupby("metric"):
        if name in true:
            held[f"score: {name}"] = holds(line, true[name]) or (warned and name in ("RMSE", "R²"))
    groups = ihml.group_performance(ex, "group").table.replace({"True positive rate": "Recall"})
    for name in (
        {"Recall", "ROC AUC", "MAE", "Mean error", "Actual / predicted"} & {*groups["metric"]} & {*true}
    ):
        held[f"groups: {name}"] = holds(groups[groups["metric"] == name], true[name])
    difference = ihml.compare_scores(world.explainer(WORSE).on(table, "y"), ex).table
    held["difference between models"] = holds(difference, true["difference"]) or warned
    importance = ihml.permutation_importance(ex).table.query("feature == 'a'")
    held["permutation importance"] = holds(importance, true["importance"]) or warned
    if world.kind == "classes":
        choices = ihml.cutoffs(world.explainer(threshold=world.dear).on(table, "y"), COSTS).choices
        held["saving at a cut-off"] = holds(choices.query("choice == 'implied'"), true["saving"])
    return held


def status(train: ihml.Explainer, test: pd.DataFrame, checks: list[str]) -> dict[str, str]:
    found = ihml.findings(train, train.on(test, "y"), rows=[], groups="group", checks=checks).table
    return {f"check `{line.check}`": line.status for line in found.itertuples()}


def said(result: ihml.Result, words: str) -> str:
    """A sentence that finds no fault says how large one could still be, which is no pass."""
    return FOUND if words in result.summary() else TOO_FEW


def sentences(
    world: World, table: pd.DataFrame, rivals: list[tuple[float, ...]], threshold: float
) -> dict[str, str]:
    ex, (first, second) = (
        world.explainer().on(table, "y"),
        (world.explainer(one).on(table, "y") for one in rivals),
    )
    costs = COSTS if world.kind == "classes" else None
    found = {
        "a miss in a band": said(ihml.score_bands(ex), "clearly miss"),
        "a miss along a feature": said(ihml.actual_vs_predicted(ex, FEATURES), "clearly miss"),
        "a miss in a period": said(ihml.performance_over_time(ex, "day"), "clearly miss"),
        "a group too high or low": said(ihml.group_performance(ex, "group"), "clearly too"),
        "one model is better": said(ihml.compare_scores(first, second, costs=costs), "clearly better"),
    }
    try:
        found["one is better in a group"] = said(ihml.compare_scores(first, second, by="group"), "clearly")
    except ihml.NotApplicable:
        found["one is better in a group"] = TOO_FEW
    if costs:
        cutoffs = ihml.cutoffs(world.explainer(threshold=threshold).on(table, "y"), costs)
        found["another cut-off is cheaper"] = said(cutoffs, "is worthwhile")
    return found


def planted(world: World, random: np.random.Generator, train: pd.DataFrame) -> dict[str, str]:
    """Shifts are in units of the error's standard deviation, of log-odds, or of the log of a rate."""
    X, ex = world.features(random), world.explainer().on(train, "y")
    is_amount = world.kind == "amount"
    weak = (
        {"noise": 1 + 2 * (X["c"] > 0.67)}
        if is_amount
        else {"strength": 1 - 4 * (X["c"] > 0.67), "shift": 1.0 * (X["c"] > 0.67)}
    )
    if world.is_rare:
        weak = {"shift": 1.2 * (X["c"] > 0.67)}
    tests = {
        "baseline": world.with_target(random, X, strength=0),
        "overfitting": world.with_target(random, X, strength=0.1),
        "calibration": world.with_target(random, X, shift=1.0),
        "drift": world.with_target(random, X.assign(b=X["b"] + 1)),
        "segments": world.with_target(random, X, **weak),
        "groups": world.with_target(random, X, shift=2.0 * (X["group"] == "N")),
        "overlap": pd.concat([train[: len(train) // 5], world.with_target(random, X)]),
    }
    found = {name: one for check, test in tests.items() for name, one in status(ex, test, [check]).items()}
    leaky = train.assign(b=0.5 * train["y"] + 0.001 * random.normal(size=len(train)))
    found |= status(world.explainer().on(leaky, "y"), train, ["leak"])
    shifts = {
        "a miss in a band": 1.5 * (X[FEATURES] @ SLOPES > 0.6),
        "a miss along a feature": 1.5 * (X["c"] > 0.5),
        "a miss in a period": 1.5 * (X["day"] >= 0),
        "a group too high or low": 1.5 * (X["group"] == "N"),
    }
    results = {
        "a miss in a band": ihml.score_bands,
        "a miss along a feature": lambda ex: ihml.actual_vs_predicted(ex, FEATURES),
        "a miss in a period": lambda ex: ihml.performance_over_time(ex, "day"),
        "a group too high or low": lambda ex: ihml.group_performance(ex, "group"),
    }
    found |= sentences(world, train, [WORSE, tuple(SLOPES)], world.dear)
    for name, shift in shifts.items():
        result = results[name](ex.on(world.with_target(random, X, shift=shift), "y"))
        found[name] = said(result, "clearly too" if "group" in name else "clearly miss")
    return found


def trial(world: World, seed: int, true: dict[str, float]) -> list[tuple[str, str, str]]:
    """For one pair of tables: the kind of each question, the question, and what came of it."""
    random = np.random.default_rng([seed, world.rows])
    train, test = world.table(random), world.table(random)
    with warnings.catch_warnings(action="ignore"):
        sound = status(world.explainer().on(train, "y"), test, CHECKS) | sentences(world, test, TWINS, 0.1)
        kinds = {
            "covered": coverage(world, test, true),
            "false": sound,
            "planted": planted(world, random, train),
        }
    return [(kind, name, str(one)) for kind, own in kinds.items() for name, one in own.items()]


def rates(world: World, tables: int = TABLES, true_rows: int = TRUE_ROWS, n_jobs: int = -1) -> pd.DataFrame:
    """By kind and question, the share of the tables with each outcome."""
    true = truth(world, true_rows)
    trials = joblib.Parallel(n_jobs)(joblib.delayed(trial)(world, seed, true) for seed in range(tables))
    lines = pd.DataFrame([line for one in trials for line in one], columns=["kind", "question", "outcome"])
    shares = lines.groupby(["kind", "question"], sort=False)["outcome"].value_counts(normalize=True)
    order = pd.MultiIndex.from_frame(lines[["kind", "question"]].drop_duplicates())
    return shares.unstack().reindex(order, columns=["True", FOUND, TOO_FEW, "passed"]).fillna(0)


def cells(found: pd.DataFrame) -> dict[str, str]:
    covered = found.loc["covered", "True"]
    lowest = covered.groupby(covered.index.str.split(":").str[0], sort=False).min()
    names = {"score": "the score with the lowest coverage", "groups": "all groups, likewise"}
    own = {f"**Covered**: {names.get(name, name)}": f"{100 * one:.1f}" for name, one in lowest.items()}
    own |= {f"**False**: {name}": f"{100 * one:.1f}" for name, one in found.loc["false", FOUND].items()}
    for name, line in found.loc["planted"].iterrows():
        passed = f" ({100 * line['passed']:.1f})" if line["passed"] else ""
        own[f"**Found**: {name}"] = f"{100 * line[FOUND]:.1f}{passed}"
    return {name: cell.replace(".0", "") for name, cell in own.items()}


def table() -> Iterator[list[str]]:
    found = pd.DataFrame({world.name: cells(rates(world)) for world in WORLDS}).fillna("–")
    order = found.index.str.extract(r"\*\*(\w+)")[0].map(["Covered", "False", "Found"].index)
    yield ["% of tables", *found.columns]
    for name, line in found.iloc[np.argsort(order, kind="stable")].iterrows():
        yield [name, *line]
