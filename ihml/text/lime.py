"""Sentences on LIME's local models."""

from typing import TYPE_CHECKING

from ihml.core.thresholds import POOR_FIT, ROWS_PER_FEATURE
from ihml.core.wording import counted, listed, number, percent
from ihml.text.attributions import MOST_ROWS_TOLD, same_reasons

if TYPE_CHECKING:
    from ihml.results.lime import LimePart


ROUGH_FIT, GOOD_FIT, STABLE = 0.5, 0.8, 0.8
# A sentence leaves out what is this small beside the largest weight.
MINOR = 0.1


def describe_lime(part: LimePart) -> str:
    fits = part.fit
    told = [local_story(part, place) for place in range(min(len(fits), MOST_ROWS_TOLD))]
    if len(fits) > len(told):
        poor = int((fits["r2"] < POOR_FIT).sum())
        told.append(f"The fit is poor for {poor or 'none'} of the {counted(len(fits), 'row')} explained.")
    return " ".join(told)


def local_story(part: LimePart, place: int) -> str:
    subject, fit, lines = part.subject, part.fit.iloc[place], part.lines(place)
    start = f"Around {part.case_name(place)}"
    if not len(lines):
        if fit["effective_size"] < 2:
            return f"{start}, the kernel is too narrow to reach any neighbour; widen it."
        return f"{start}, no feature that could be varied changes the {subject.quantity}."
    leading = lines[lines["weight"].abs() >= MINOR * lines["weight"].abs().max()][:3]
    terms = listed(
        f"{condition} ({'up' if weight > 0 else 'down'})"
        for condition, weight in leading[["condition", "weight"]].to_numpy()
    )
    numbers = (
        f"R² {fit['r2']:.2f}; it gives {subject.amount(fit['local_prediction'])} "
        f"where the model gives {subject.amount(fit['prediction'])}"
    )
    if fit["effective_size"] < ROWS_PER_FEATURE * len(lines):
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


def contrast_lime(part: LimePart, other: LimePart) -> str:
    told = []
    for place, r2 in enumerate(other.fit["r2"][:MOST_ROWS_TOLD]):
        fit = "is too poor to quote" if r2 < POOR_FIT else same_reasons(part, other, place)
        quality = "" if r2 < POOR_FIT else "is flat" if r2 != r2 else f"has an R² of {r2:.2f}, "
        told.append(f"around {other.case_name(place)} {quality}{fit * (r2 == r2)}")
    return f"The local model of {other.subject.model} {'; that '.join(told)}."
