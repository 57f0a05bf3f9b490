"""Sentences on a linear model's coefficients and weight effects."""

from typing import TYPE_CHECKING

from ihml.core.privacy import RARE, WITHHELD
from ihml.core.rounding import snap_to_zero
from ihml.core.wording import counted, listed, number
from ihml.text.phrases import rows_of

if TYPE_CHECKING:
    from ihml.results.linear import CoefficientsPart, WeightEffectsPart


def describe_coefficients(part: CoefficientsPart) -> str:
    table, subject = part.table[part.table["term"] != part.offset], part.subject
    used = table[table["coefficient"] != 0]
    if not len(used):
        return f"Every coefficient is zero: the {subject.quantity} is the same for every row."
    zeros = f", of which {len(used):,} have a coefficient other than zero" if len(used) < len(table) else ""
    largest = used["term"][:3].tolist()
    sentences = [
        f"The {subject.quantity} is a sum of {counted(len(table), 'term')}{zeros}"
        + (f", and the offset {part.offset}." if part.offset else "."),
        f"The largest coefficients are those of {listed(largest)}; each applies to one unit of "
        "its term as "
        "the model sees it, after any scaling."
        if len(largest) > 1
        else f"The only coefficient that counts is that of {largest[0]}, per unit after any scaling.",
    ]
    errors_too_small = part.dispersion > 1 and not part.widened
    if "abs_t" in table and table["abs_t"].notna().any() and not errors_too_small:
        best, clear = table.loc[table["abs_t"].idxmax()], int((table["p_value"] < 0.05).sum())
        sentences.append(
            f"{clear:,} of them {'is' if clear == 1 else 'are'} clearly not zero; the largest absolute "
            f"t-statistic is {number(best['abs_t'])}, for {best['term']}."
        )
    elif "abs_t" not in table:
        sentences.append(f"There are no t-statistics, because {part.untested}.")
    if part.dispersion > 1:
        errors = (
            "so the fit’s own standard errors and p-values, which are shown here, are too small"
            if errors_too_small
            else "and the standard errors allow for that"
        )
        sentences.append(
            f"The counts vary {number(part.dispersion)} times as much as a Poisson model expects, {errors}."
        )
    if table["term"].str.endswith((RARE, WITHHELD)).any():
        sentences.append("Levels that are pooled count as one term, with the mean of their coefficients.")
    return " ".join(sentences)


def describe_weight_effects(part: WeightEffectsPart) -> str:
    subject, baseline = part.subject, part.subject.amount(part.baseline)
    start = f"the mean of {baseline}" if part.centred else f"the intercept of {baseline}"
    effects, importance = part.effects, part.importance
    if not importance["importance"].any():
        return f"No term moves the {subject.quantity} from {start}."
    if len(effects) == 1:
        own = effects.iloc[0]
        prediction = float(snap_to_zero(part.baseline + own.sum(), own.abs().sum()))
        named = part.leading(3)
        return (
            f"For {subject.labels.row(effects.index[0])}, the effects take the {subject.quantity} from "
            f"{start} to {subject.amount(prediction)}, above all through {listed(named)}."
        )
    top = importance[importance["importance"] > 0].head(3)
    named = top["term"]
    return (
        f"Each row’s effects add up to the distance of its {subject.quantity} from {start}. "
        f"Over {rows_of(part, len(effects))}, the mean absolute effect is largest for {listed(named)}."
    )
