"""Checks of how far the explanations themselves can be trusted."""

from ihml.core.intervals import Answer
from ihml.core.thresholds import LEAST_STABILITY, SMALL
from ihml.core.wording import listed, percent
from ihml.diagnostics.agreement import agreement
from ihml.diagnostics.checks.evidence import Evidence, Lacking, Verdict, flag_if
from ihml.methods.interactions.friedman import h_statistic
from ihml.results.agreement import Agreement


def interactions(given: Evidence, limit: float) -> Verdict:
    given.require_pair()
    given.require_rows(given.ex, SMALL)
    part = max(
        h_statistic(given.ex, scale=given.scale).parts, key=lambda one: one.table["h2"].fillna(0).max()
    )
    table, quantity = part.table.nlargest(len(part.table), "h2"), part.subject.quantity
    if not table["h2"].max() > 1e-8:
        return Verdict(Answer.NO, f"No feature interacts with another in the {quantity}.")
    strong = int((table["h2"] >= limit).sum())
    names = given.names(table["feature"])
    share = percent(min(1.0, table["h2"].iloc[0]))
    text = f"{names[0]} interacts most: its interactions make up {share} of the variance of the {quantity}."
    if strong > 1:
        text += f" The share is also over {percent(limit)} for {listed(names[1:strong], 4)}."
    return Verdict(flag_if(strong > 0), text, table["feature"][:strong].tolist())


def lime_fit(given: Evidence, limit: float) -> Verdict:
    given.require_rows(given.ex, SMALL)
    if not given.cases:
        raise Lacking("no row is explained")
    told = []
    for case in given.cases:
        fits = given.lime_fits(case)
        usual = fits["LIME"]
        best = next((name for name in fits if fits[name].sound), None)
        best = best or max(fits, key=lambda name: fits[name].fit["r2"].fillna(0).iloc[0])
        used, how = (
            fits[best],
            "with tuned settings" if best == "Tuned LIME" else "without grouping values into bins",
        )
        fit = used.fit.iloc[0]
        text = f"{fit['r2']:.3f} ".replace("nan", "undefined") + f"for {case.name}"
        if used is not usual:
            text += f" ({how}; {usual.fit['r2'].fillna(0).iloc[0]:.3f} in the usual fit)"
        text += f", with a stability of {percent(fit['stability'])}" * bool(
            fit["stability"] < LEAST_STABILITY
        )
        told.append((used.sound and not fit["r2"] < limit, text))
    poor = [text for sound, text in told if not sound]
    return Verdict(
        flag_if(bool(poor)),
        "The share of the variation that LIME’s simple imitation reproduces (R²) is "
        f"{listed(poor or [text for _, text in told], 4)}.",
    )


def disagreement(given: Evidence, limit: float) -> Verdict:
    given.require_pair()
    given.require_rows(given.ex, SMALL)
    # LIME answers another question, on another scale, and has a check of its own.
    found = [
        agreement(given.global_results()),
        *(agreement(given.attributions(case)) for case in given.cases),
    ]
    if poor := [one for one in found if one.overlaps["worst"].min() <= 1 - limit]:
        return Verdict(Answer.YES, poor[0].summary())
    text = f"The global methods share {_shared(found[:1])}."
    if found[1:]:
        quantity = found[1].subject.quantity.split(" of ")[0] if found[1].scale == "link" else "prediction"
        text += (
            f" For each explained row’s {quantity}, Shapley values and Break Down share "
            f"{_shared(found[1:], 'at least ')}."
        )
    return Verdict(Answer.NO, text + " Any differences are too few or too narrow to be flagged.")


def _shared(found: list[Agreement], hedge: str = "") -> str:
    parts = [one.parts[0] for one in found]
    top = parts[0].overlaps["top"].iloc[0]
    count = min(int((one.ranks[0].abs() <= top).all(axis=1).sum()) for one in parts)
    if top == 1:
        return "their leading feature" if count else "no leading feature"
    return f"{'all' if count >= top else f'{hedge}{count}'} of their top {top} features"
