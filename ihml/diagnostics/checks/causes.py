"""Flags that have one cause become one finding."""

from collections.abc import Mapping

from ihml.core.metrics import MEAN_ACTUAL, MEAN_PREDICTION, MISS, by_bin
from ihml.core.thresholds import SMALL, drifted_features
from ihml.core.wording import listed, percent, sentences
from ihml.diagnostics.checks.evidence import Evidence, Verdict
from ihml.diagnostics.drift import drift
from ihml.diagnostics.time import period_of, periods, times_of
from ihml.methods.outcomes import outcomes, read_times, scored_rows
from ihml.results.findings import Finding
from ihml.results.scores import level, with_interval

OF_FIT = ("calibration", "baseline", "overfitting")
FAR_OUTSIDE = 0.2  # of the test rows


def with_one_cause(given: Evidence, flags: Mapping[str, Verdict]) -> Finding | None:
    """Of the checks that are flagged on one sample, those that tell the same story."""
    fit = [name for name in OF_FIT if name in flags and not flags[name].cause]
    if not fit:
        return None
    moved = set(flags["drift"].features) if "drift" in flags else set()
    checks = fit + (["drift"] if moved else [])
    if "segments" in flags and moved.issuperset(flags["segments"].features):
        checks.append("segments")
    evidence = " ".join(flags[name].evidence for name in fit)
    worse = "is miscalibrated" if fit == ["calibration"] else "does worse"
    # A model that falls behind on rows like its own has only overfitted, whenever those rows are from.
    if (dates := later_period(given)) and (moved or "calibration" in fit):
        miss, direction = since_when(given)
        text = [dates, miss, *(flags[name].evidence for name in fit if name != "calibration" or not miss)]
        return Finding(
            checks,
            "In the later test period, "
            + (f"predictions are too {direction}" if miss else f"the model {worse}"),
            " ".join(filter(None, [*text, likely_change(given, bool(moved))])),
            "Refit on data that include the later period, or correct the predictions’ level with them. Then "
            "test on a period that is later still, and keep watching the errors in use.",
        )
    if moved:
        return Finding(
            checks,
            f"The model {worse} on test data that differ from its training data",
            f"{evidence} {sentences(flags['drift'].evidence)[0]} The difference between the tables "
            "may be the cause.",
            "Decide which table resembles the data that the model will meet. If it is the test table, refit "
            "on rows like those.",
        )
    if "overfitting" in fit and len(fit) > 1:
        return Finding(
            sorted(checks, key=lambda name: name != "overfitting"),
            "The model does clearly worse on new rows than on its training rows",
            evidence,
            "Quote only the test scores, and try a simpler or more strongly regularised model.",
        )
    return None


def later_period(given: Evidence) -> str:
    """A sentence, if no test row is from before the last training row."""
    old, new = (times_of(one) for one in (given.ex, given.scored))
    if (
        old is None
        or new is None
        or (old.dtype.kind != new.dtype.kind and "M" in (old.dtype.kind, new.dtype.kind))
    ):
        return ""
    if not new.min() >= old.max() < new.max():
        return ""
    if given.ex.time_column in given.ex.labels.privacy.private:
        return f"The training data cover an earlier period than {given.sample.name}."
    trained, tested = period_of(given.ex), period_of(given.scored)
    return f"The training data cover {trained}, and {given.sample.name} a later period, {tested}."


def since_when(given: Evidence) -> tuple[str, str]:
    """From which period on the predictions clearly miss, as a sentence; and whether "low" or "high"."""
    ex, time = given.scored, str(given.scored.time_column)
    rows = scored_rows(ex)
    seen, times, subject = outcomes(ex, rows), read_times(ex, time, rows), ex.subject
    if len(ex.outputs) > 1 or len(seen.covered) > 1 or ex.model.family.quantile is not None:
        return "", ""
    codes = periods(times, ex.labels, seen).codes
    starts = list(by_bin(seen, codes, SMALL)) or [0]
    misses = seen.weights * (seen.happened - seen.expected)
    # The step from no miss to a constant one that fits best, by least squares.
    start = max(starts, key=lambda code: misses[codes >= code].sum() ** 2 / seen.weights[codes >= code].sum())
    after, before = seen.among(codes >= start), seen.among((codes < start) & (codes >= 0))
    miss = MISS.estimate(after, len(starts))
    if not miss.sign:
        return "", ""
    direction = "low" if miss.value > 0 else "high"
    since = "There"
    if len(before) >= SMALL:
        since = f"From {ex.labels.value(time, times[codes >= start].min())} on"
        if time in ex.labels.privacy.private:
            since = "In the later periods"
    text = (
        f"{since}, predictions are too {direction} by "
        f"{with_interval(subject, MISS, miss.size, len(starts))} on "
        f"average: {level(subject, MEAN_PREDICTION(after))} against {level(subject, MEAN_ACTUAL(after))}."
    )
    if len(before) >= SMALL:
        text += (
            f" Before that they average {level(subject, MEAN_PREDICTION(before))} against "
            f"{level(subject, MEAN_ACTUAL(before))}."
        )
    return text, direction


def likely_change(given: Evidence, has_drifted: bool) -> str:
    """With the sign of it in the features, if there is one."""
    cause = "The likely cause is a change over time that the model has not learnt"
    if not has_drifted:
        return f"{cause}."
    moved = drifted_features(drift(given.ex, given.scored).table, 0).set_index("feature")
    if moved["outside"].max() < FAR_OUTSIDE:
        return f"{cause}: the later rows differ most in {listed(given.names(moved.index[:3]))}."
    name, share = given.ex.labels.name(moved["outside"].idxmax()), percent(moved["outside"].max())
    return f"{cause}: in {share} of the later rows, {name} lies outside anything that it was fitted on."
