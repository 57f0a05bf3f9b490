"""Checks of how well the model predicts: overall, on new rows, and for whom."""

import math
from dataclasses import replace

import numpy as np

from ihml.adapters.sklearn import bends_target
from ihml.core.binning import coarse_bins
from ihml.core.errors import NotApplicable
from ihml.core.intervals import Answer, Estimate, answer, mean
from ihml.core.metrics import MEAN_ACTUAL, MEAN_PREDICTION, MISS, R2, RMSE, ROC_AUC, SLOPE, by_bin
from ihml.core.outcomes import Outcomes
from ihml.core.subject import Subject
from ihml.core.thresholds import SMALL
from ihml.core.wording import counted, listed, number, percent, sentence_case
from ihml.diagnostics.bands import in_bands, means_in
from ihml.diagnostics.checks.evidence import Evidence, Lacking, TooFew, Verdict, flag_if
from ihml.diagnostics.groups import group_performance
from ihml.diagnostics.performance import gain, performance
from ihml.diagnostics.segments import weak_segments
from ihml.explainer import Explainer
from ihml.models.unwrap import unwrap
from ihml.results.bands import beyond_chance
from ihml.results.groups import GroupsPart
from ihml.results.scores import in_a_sentence, in_hundredths, interval, level, score, with_interval

USEFUL_GINI, USEFUL_GAIN = 0.2, 0.03  # a model that may have this much is not called useless
SLOPES = (0.8, 1.25)  # of actual on predicted values
BIAS_OF_AMOUNTS = 0.1  # of their mean
ASPECTS = 3  # of calibration, which are tested together: the level, the slope and the bands
BENT_TARGET = (
    "A likely cause is the transformed target: a prediction that is transformed back is a typical value, "
    "and not the mean."
)


def baseline(given: Evidence, limit: float) -> Verdict:
    seen, scores = given.judged_rows(), given.performance
    main, subject, cause = scores.main, scores.subject, ""
    if given.ex.classes:
        auc = scores.estimates[ROC_AUC]
        found, useful = Estimate(*(2 * end - 1 for end in auc)), USEFUL_GINI
        text = f"The ROC AUC is {with_interval(subject, ROC_AUC, auc)} {given.where}; guessing scores 0.5."
    else:
        # A constant that happens to lie nearer to these rows than the training mean has learnt nothing.
        own_level = replace(seen, predicted=MEAN_PREDICTION(seen) * seen.units[:, None])
        flat, useful = gain(main, seen, own_level), USEFUL_GAIN
        found = flat if not flat.low > limit and scores.skill.low > limit else scores.skill
        own, constant = (score(subject, main, one) for one in (main(seen), scores.baseline[main]))
        loss = "squared error" if main is RMSE else "loss"
        against = "its own average prediction" if found is flat else "the constant"
        size, way = (found, "smaller") if found.value > 0 else (found.negated(), "larger")
        text = (
            f"The {in_a_sentence(main)} is {own} {given.where}, against {constant} for a constant. The "
            f"model’s {loss} is {interval(in_hundredths(size), '%')} {way} than that of {against}."
        )
        cause = transformed_target(given.ex)
    if found.low > limit:
        return Verdict(Answer.NO, text)
    if found.high < max(limit, useful) and (found.value <= limit or found.low <= 0):
        return Verdict(Answer.YES, text, cause=cause)
    return Verdict(Answer.TOO_FEW, text)


def transformed_target(ex: Explainer) -> str:
    return BENT_TARGET if not ex.model.overridden and bends_target(unwrap(ex.model.source).final) else ""


def overfitting(given: Evidence, limit: float) -> Verdict:
    given.require_test()
    for ex in (given.ex, given.scored):
        given.judged_rows(ex)
    both = performance(given.ex).parts[0], given.performance
    metric, main = ROC_AUC if given.ex.classes else R2, given.performance.main
    old, new = (one.skill if main.family else one.estimates[metric] for one in both)
    name = metric.name
    if main.family:
        name = f"The share of a constant’s {in_a_sentence(main)} that the model removes"
    # A perfect fit to the training rows has no interval, and is no less certain for that.
    fall = Estimate(*np.nan_to_num(old, nan=old.value)).minus(Estimate(*np.nan_to_num(new, nan=new.value)))
    text = (
        f"{name} is {number(old.value)} on the training data and {number(new.value)} {given.where}: a "
        f"{'fall' if fall.value >= 0 else 'rise'} of {interval(fall.size)}."
    )
    if 0 < fall.value < limit:
        text += f" That is under the limit of {limit:g}."
    return Verdict(answer(fall, limit), text)


def overlap(given: Evidence, limit: float) -> Verdict:
    if given.test is None:
        raise Lacking("no test table was given")
    count, total = given.overlap(given.test)
    rows, how = counted(total, "test row"), "id or values" if given.ex.id_column else "values"
    text = f"Of the {rows}, no more match a training row in their {how} than chance explains."
    if count:
        verb = "matches" if count == 1 else "match"
        text = f"Of the {rows}, {count:,} ({percent(count / total)}) {verb} a training row in their {how}."
    return Verdict(flag_if(count > 0 and count >= limit * total), text)


def calibration(given: Evidence, limit: float) -> Verdict:
    ex, seen = given.ex, given.judged_rows()
    if ex.model.family.quantile is not None:
        raise Lacking("the model predicts a quantile, which is not meant to be right on average")
    found = [
        calibration_of(given, replace(seen, covered=(output,) if ex.classes else ()), subject, limit)
        for output, subject in zip(ex.outputs, ex.subjects(ex.output()), strict=True)
    ]
    gravest = Answer.gravest([one.answer for one in found])
    first, *others = (place for place, one in enumerate(found) if one.answer is gravest)
    if not others:
        return found[first]
    also = listed(ex.subject.name_of(ex.classes[ex.outputs[place]]) for place in others)
    verdicts = {Answer.YES: "fails", Answer.NO: "passes", Answer.TOO_FEW: "has too few rows to tell"}
    return found[first]._replace(
        evidence=f"{found[first].evidence} The check also {verdicts[gravest]} for {also}."
    )


def calibration_of(given: Evidence, seen: Outcomes, subject: Subject, limit: float) -> Verdict:
    """For one class or amount: the overall level, the slope, and the bands of the prediction."""
    ex, tests, allowed = given.ex, ASPECTS * len(given.ex.outputs), allowed_miss(given.ex, seen, limit)
    miss, slope = MISS.estimate(seen, tests), slope_of(ex, seen, tests)
    answers = [answer(miss.size, allowed, tests)]
    what = f"probabilities of {subject.class_name}" if ex.classes else "predictions"
    off = f"too {'low' if miss.value > 0 else 'high'} by {with_interval(subject, MISS, miss.size, tests)}"
    start = f"{sentence_case(given.where)}, {what} are"
    told, cause = [f"{start} {off if miss.value else 'right'} on average"], ""
    if answers[0] is Answer.YES:
        told[0] += f": {level(subject, MEAN_PREDICTION(seen))} against {level(subject, MEAN_ACTUAL(seen))}"
        cause = transformed_target(ex) if miss.value > 0 else ""
    # On the rows that it was fitted to, a sound forest looks too cautious, so there caution is no fault.
    is_cautious = slope.low > 1 and not given.sample.held_out
    if math.isfinite(slope.value) and not is_cautious:
        answers.append(answer(slope.plus(-1).size, abs(SLOPES[slope.value > 1] - 1), tests))
        step, actual = ("probability is 1 point", "share") if ex.classes else ("prediction is 1", "value")
        tilt = (
            f"where the {step} higher, the actual {actual} is higher by "
            f"{interval(slope, tests=tests, noun='points' if ex.classes else '')}"
        )
        if ex.model.family.power:
            tilt += ", in a fit that weighs high predictions less"
        if slope.value < 0.1 and slope.low <= 0:
            tilt = "higher predictions do not clearly go with higher actual values"
        if answers == [Answer.NO, Answer.YES]:
            told = [f"{start} too {'cautious' if slope.value > 1 else 'extreme'}: {tilt}"]
        else:
            told.append(sentence_case(tilt))
    if (
        Answer.YES not in answers
        and not is_cautious
        and (by_band := band_misses(ex, seen, subject, allowed, tests))
    ):
        answers.append(Answer.YES)
        told = [f"{start} off {by_band}"]
    if setting := ex.model.class_weights:
        cause = f"A likely cause is {setting}: weighing the classes shifts every probability."
    return Verdict(Answer.gravest(answers), ". ".join(told) + ".", cause=cause)


def allowed_miss(ex: Explainer, seen: Outcomes, limit: float) -> float:
    actual = MEAN_ACTUAL(seen)
    if ex.classes:
        return limit * min(actual, 1 - actual)
    allowed = limit * RMSE(seen) / mean(seen.units, seen.weights)
    if seen.actual.min() >= 0:  # the errors of a rare event, or of a skewed amount, dwarf any bias
        return min(allowed or math.inf, BIAS_OF_AMOUNTS * actual)
    return allowed or math.inf


def slope_of(ex: Explainer, seen: Outcomes, tests: int) -> Estimate:
    """Counts and skewed amounts vary more where they are high, so such rows count for less."""
    if ex.model.family.power and seen.expected.min() > 0:
        seen = replace(seen, weights=seen.weights / seen.expected**ex.model.family.power)
    return SLOPE.estimate(seen, tests)


def band_misses(ex: Explainer, seen: Outcomes, subject: Subject, allowed: float, tests: int) -> str:
    """A clause if the bands miss by the limit on average, and one of them beyond chance."""
    codes = in_bands(ex, seen, seen.expected / seen.units, coarse_bins(len(seen) // 6, 10))
    bands = means_in(by_bin(seen, codes, ex.labels.privacy.smallest_group), tests)
    misses = (bands["predicted"] - bands["actual"]).abs()
    is_clear = beyond_chance(bands)
    if not is_clear.any() or (typical := np.average(misses, weights=bands["weight"])) < allowed:
        return ""
    worst = bands.loc[misses[is_clear].idxmax()]
    return (
        f"by {subject.distance(typical)} in an average band of predictions: where the model says "
        f"{level(subject, worst['predicted'])}, the actual value is {level(subject, worst['actual'])}"
    )


def segments(given: Evidence, limit: float) -> Verdict:
    given.judged_rows()
    given.require_rows(given.scored, 2 * SMALL)
    found = weak_segments(given.scored).parts[0]
    answers = found.judged(limit)
    weak = found.table["feature"][answers == Answer.YES].tolist()
    return Verdict(Answer.gravest(answers.tolist()), found.about(limit), weak)


def groups(given: Evidence, limit: float) -> Verdict:
    if not given.groups:
        raise Lacking("no group column was named")
    parts: list[GroupsPart] = []
    unshown = []
    for column in given.groups:
        try:
            parts += group_performance(given.scored, column).parts
        except NotApplicable as reason:
            unshown.append(str(reason))
    answers = [[found for found, _ in part.widest(limit).values()] for part in parts]
    if large := [part for part, own in zip(parts, answers, strict=True) if Answer.YES in own]:
        text = " ".join(
            one for part in large[:3] for one in part.about_large_gaps(limit) + part.about_levels()
        )
        return Verdict(Answer.YES, text, [part.column for part in large])
    if unshown:
        raise NotApplicable(" ".join(unshown))
    if not all(answers):
        raise TooFew(f"it needs two groups of {SMALL} rows or more")
    if all(part.selects_nobody for part in parts):
        raise Lacking("no row is selected at the cut-off, so decisions cannot be compared. Set the threshold")
    gravest = Answer.gravest([found for own in answers for found in own])
    shown = [part for part, own in zip(parts, answers, strict=True) if gravest in own][:3]
    return Verdict(
        gravest, " ".join(one for part in shown for one in part.about_other_gaps(limit) + part.about_levels())
    )
