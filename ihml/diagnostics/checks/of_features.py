"""Checks of the features: correlation, disuse, drift and direction."""

from ihml.core.intervals import Answer
from ihml.core.thresholds import SMALL, drifted_features
from ihml.core.wording import counted, listed, two_decimals
from ihml.diagnostics.checks.evidence import Evidence, Lacking, Verdict, flag_if
from ihml.diagnostics.correlation import correlation
from ihml.diagnostics.drift import drift
from ihml.methods.effects.directions import expected_directions
from ihml.results.data import describe_drift


def correlated(given: Evidence, limit: float) -> Verdict:
    given.require_pair()
    given.require_rows(given.ex, SMALL)
    if not given.leading:
        raise Lacking("no feature matters to the model")
    pairs = correlation(given.ex).parts[0].table
    pairs = pairs[pairs["feature"].isin(given.leading) | pairs["feature_2"].isin(given.leading)]
    close, name = int((pairs["correlation"].abs() >= limit).sum()), given.ex.labels.name
    named = [
        f"{name(pair.feature)} with {name(pair.feature_2)} (correlation {two_decimals(pair.correlation)})"
        for pair in pairs[: max(1, close)].itertuples()
    ]
    if not close:
        return Verdict(
            Answer.NO,
            f"Of {listed(given.names(given.leading))}, on which the model relies most in training, the "
            f"closest tie to any feature is {named[0]}.",
        )
    paired = pairs[["feature", "feature_2"]][:close].to_numpy().ravel().tolist()
    return Verdict(
        Answer.YES, f"Features that matter in training move closely with others: {listed(named, 4)}.", paired
    )


def unused(given: Evidence, limit: float) -> Verdict:
    ex = given.ex
    given.require_rows(ex, SMALL)
    idle = given.idle
    if not len(idle):
        return Verdict(Answer.NO, "Every feature affects the predictions.")
    text = (
        f"{len(idle):,} of {counted(len(ex.features), 'feature')} {'makes' if len(idle) == 1 else 'make'} no "
        f"difference in the {given.ranking.rows_used:,} rows tried: {listed(given.names(idle), 5)}."
    )
    return Verdict(flag_if(len(idle) >= limit * len(ex.features)), text, list(idle))


def drifted(given: Evidence, limit: float) -> Verdict:
    if given.test is None:
        raise Lacking("no test table was given")
    for table in (given.ex, given.test):
        given.require_rows(table, SMALL)
    found = drift(given.ex, given.test).parts[0]
    moved = drifted_features(found.table, limit)["feature"].tolist()
    unmoved = Answer.TOO_FEW if found.table["psi"].max() >= limit else Answer.NO
    return Verdict(Answer.YES if moved else unmoved, describe_drift(found, limit), moved)


def directions(given: Evidence, limit: float) -> Verdict:
    if not given.directions:
        raise Lacking("no expected direction was given")
    parts = expected_directions(given.ex, given.directions).parts
    worst = max(parts, key=lambda part: part.table["reversal"].max() / (part.spread or 1))
    broken = worst.table["feature"][worst.table["reversal"] > limit * worst.spread].tolist()
    return Verdict(flag_if(bool(broken)), worst.describe(), broken)
