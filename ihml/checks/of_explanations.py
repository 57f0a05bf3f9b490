"""Checks of how far the explanations themselves can be trusted."""

from typing import Any

from ..methods.agreement import Agreement, agreement
from ..methods.break_down import break_down
from ..methods.dependence import pd_importance
from ..methods.groups import SMALL
from ..methods.interactions import h_statistic
from ..methods.lime import POOR_FIT, lime
from ..methods.shapley import shapley
from ..wording import listed, number, percent
from .evidence import Evidence, Lacking, Verdict

INTERACTING = 0.15  # the share of the predictions' variance in one feature's interactions
LIME_STABILITY = 0.6
OVERLAP = 0.5  # of one method's leading features, in the pair of methods that agree least


def interactions(given: Evidence) -> Verdict:
    given.require_pair()
    given.require_rows(given.ex, SMALL)
    part = max(
        h_statistic(given.ex, scale=given.scale).parts, key=lambda one: one.table["h2"].fillna(0).max()
    )
    table, quantity = part.table.nlargest(len(part.table), "h2"), part.subject.quantity
    if not table["h2"].max() > 1e-8:
        return Verdict(False, f"No feature interacts with another in the {quantity}.")
    strong = int((table["h2"] >= INTERACTING).sum())
    names = given.names(table["feature"])
    share = percent(min(1.0, table["h2"].iloc[0]))
    text = f"{names[0]} interacts most: its interactions make up {share} of the variance of the {quantity}."
    if strong > 1:
        text += f" The share is also over {percent(INTERACTING)} for {listed(names[1:strong], 4)}."
    return Verdict(strong > 0, text)


def _is_sound(fit: Any) -> bool:
    """A neighbourhood in which the prediction never changes has no R², and nothing to get wrong."""
    return not (fit["r2"] < POOR_FIT or fit["stability"] < LIME_STABILITY)


def lime_fit(given: Evidence) -> Verdict:
    given.require_rows(given.ex, SMALL)
    if not given.cases:
        raise Lacking("no row is explained")
    options, told, flagged = given.arguments("lime"), [], False
    for row, ex in given.cases.items():
        fit, tuned = lime(ex, [row], **options).fit.iloc[0], ""
        if not _is_sound(fit):
            kept = {key: value for key, value in options.items() if key == "n_features"}
            fit, tuned = lime(ex, [row], tune=True, **kept).fit.iloc[0], " when tuned"
        unstable = f", with a stability of {percent(fit['stability'])}" * bool(
            fit["stability"] < LIME_STABILITY
        )
        told.append((_is_sound(fit), f"{number(fit['r2'], digits=2)} for row {row}{tuned}{unstable}"))
        flagged |= not _is_sound(fit)
    shown = [text for sound, text in told if sound != flagged]
    return Verdict(flagged, f"The local model’s R² is {listed(shown, 4)}.")


def disagreement(given: Evidence) -> Verdict:
    given.require_pair()
    given.require_rows(given.ex, SMALL)
    ex = given.ex
    options: dict[str, Any] = given.arguments("shapley") | {"scale": given.scale}
    overall: dict[str, Any] = {"Permutation": given.ranking} if ex.has_target else {}
    overall["Partial dependence"] = pd_importance(ex, **given.arguments("effects"))
    overall["Shapley"] = shapley(ex, sample="auto", **options)
    found: list[Agreement] = [agreement(overall)]
    for row, one in given.cases.items():
        # LIME answers another question, on another scale, and has a check of its own.
        local = {
            "Shapley": shapley(one, [row], **options),
            "Break Down": break_down(one, [row], direction="up", scale=given.scale),
        }
        found.append(agreement(local))
    if poor := [one for one in found if one.overlaps["worst"].min() <= OVERLAP]:
        return Verdict(True, poor[0].summary())
    text = f"The global methods agree on {percent(found[0].overlap)} of the leading places"
    if found[1:]:
        least = min(one.overlap for one in found[1:])
        share = "at least " * (least < 1) + percent(least)
        text += f", and Shapley values and Break Down on {share} for each explained row"
    return Verdict(False, f"{text}.")
