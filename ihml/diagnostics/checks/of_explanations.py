"""Checks of how far the explanations themselves can be trusted."""

from typing import Any

from ihml.diagnostics.agreement import Agreement, agreement
from ihml.methods.local.break_down import break_down
from ihml.methods.effects.partial_dependence import pd_importance
from ihml.diagnostics.groups import SMALL
from ihml.methods.interactions.friedman import h_statistic
from ihml.methods.local.lime import LEAST_STABILITY, lime
from ihml.methods.local.shapley import shapley
from ihml.core.wording import listed, percent
from ihml.diagnostics.checks.evidence import Evidence, Lacking, Verdict

INTERACTING = 0.15  # the share of the predictions' variance in one feature's interactions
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


def lime_fit(given: Evidence) -> Verdict:
    given.require_rows(given.ex, SMALL)
    if not given.cases:
        raise Lacking("no row is explained")
    options, told = given.arguments("lime"), []
    for row, ex in given.cases.items():
        used = usual = lime(ex, [row], **options)
        if not usual._sound:
            used = lime(ex, [row], tune=True, **options)
        fit = used.fit.iloc[0]
        text = f"{fit['r2']:.2f} for row {row}".replace("nan", "undefined")
        text += f" when tuned ({usual.fit['r2'].iloc[0]:.2f} untuned)" * (used is not usual)
        text += f", with a stability of {percent(fit['stability'])}" * bool(
            fit["stability"] < LEAST_STABILITY
        )
        told.append((used._sound, text))
    poor = [text for sound, text in told if not sound]
    return Verdict(bool(poor), f"The local model’s R² is {listed(poor or [text for _, text in told], 4)}.")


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
    text = f"The global methods share {_shared(found[:1])}"
    if found[1:]:
        text += (
            f". For each explained row, Shapley values and Break Down share {_shared(found[1:], 'at least ')}"
        )
    return Verdict(False, f"{text}. No method clearly rejects half of another’s.")


def _shared(found: list[Agreement], hedge: str = "") -> str:
    facts = [one.parts[0].facts for one in found]
    top = facts[0]["overlaps"]["top"].iloc[0]
    count = min(int((one["ranks"][0].abs() <= top).all(axis=1).sum()) for one in facts)
    if top == 1:
        return "their leading feature" if count else "no leading feature"
    return f"{'all' if count >= top else f'{hedge}{count}'} of their top {top} features"
