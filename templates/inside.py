# %% [markdown]
# # Inside the model

# %% [markdown] tags=["lede"]
# What do the model’s own parts say about it?

# %% tags=["parameters"]
config = "../report.yml"
model = None
data = None
target = None
settings = {}

# %%
from contextlib import suppress

import ihml

book = ihml.open_book(config, model=model, data=data, target=target, settings=settings)

# %% [markdown] tags=["teaching"]
# A linear model predicts with a weighted sum of *terms*, which are the features after scaling and encoding,
# and perhaps their products:
#
# $$f(x) = \beta_0 + \beta_1 z_1 + \dots + \beta_m z_m$$
#
# A coefficient $\beta_k$ is the change in the output per unit of its term, so its size depends on that
# unit. The *weight effect* $\beta_k (z_k - \bar z_k)$ is what the term adds to one row’s output, compared
# with the average row. Weight effects share one unit and can be compared.
#
# A tree ensemble has no coefficients, but it keeps accounts of its splits
# ([Chen and Guestrin 2016](references.bib#chen2016)): how often a feature was used (*weight*), how many rows
# those splits saw (*cover*), and how much they improved the fit (*gain*). A random forest can also test each
# tree on the rows that the tree never saw, with one feature shuffled
# ([Breiman 2001](references.bib#breiman2001)).


# %%
def those_with(method):
    """The models to which a method applies."""
    found = []
    for ex in book.explainers:
        with suppress(ihml.NotApplicable):
            method(ex)
            found.append(ex)
    return found


linear, trees, forests = map(
    those_with, [ihml.coefficients, ihml.tree_importance, ihml.oob_importance]
)

# %% tags=["setup"]
if not linear and not trees:
    book.end_chapter(
        "This kind of model has no single set of coefficients or trees to read. "
        "The methods of the other chapters need only its predictions."
    )

# %% tags=["optional"]
order = {
    name: rank for rank, name in enumerate(book.leaders(book.ranking, "importance"))
}
for position, ex in enumerate(linear, 1):
    book.heading(f"Coefficients of {ex.name}")
    coefficients = ihml.coefficients(ex)
    book.say(coefficients.summary())
    lines = coefficients.contrasts.sort_values(
        "feature", key=lambda names: names.map(order), kind="stable"
    )
    headers = {"name": "Feature", "change": "Change"}
    if "ratio" in lines:
        headers["ratio"] = coefficients.ratio_name.capitalize()
        caption = (
            f"The {coefficients.ratio_name} of each change in {ex.name}: 1 is no "
            "effect, 2 doubles and 0.5 halves."
        )
    else:
        headers["effect"] = "Effect"
        caption = f"What each change adds to the output of {ex.name}."
    if lines["low"].notna().any():
        headers |= {"low": "95% from", "high": "to"}
    unit = "" if "ratio" in lines else coefficients.subject.unit
    book.table(f"contrasts-{position}", lines, caption, headers, unit=unit)

    terms = coefficients.with_intercept
    if "p_value" in terms:
        terms["p_value"] = terms["p_value"].map(
            lambda p: "<0.001" if p < 0.001 else f"{p:.3f}", na_action="ignore"
        )
    headers = {
        "term": "Term",
        "coefficient": "Coefficient",
        "low": "95% from",
        "high": "to",
        "p_value": "p-value",
    }
    with book.fold("The coefficients as fitted"):
        book.table(
            f"terms-{position}",
            terms,
            f"The terms of {ex.name} after any scaling, the largest coefficient first.",
            {column: header for column, header in headers.items() if column in terms},
        )
    if book.teaching:
        book.aside(coefficients.scale_note())
        book.figure(
            f"coefficients-{position}",
            coefficients.plot(),
            coefficients,
            f"The largest coefficients of {ex.name}.",
        )
    else:
        book.export(f"coefficients-{position}", coefficients)

    book.heading(f"Weight effects of {ex.name}")
    effects = ihml.weight_effects(ex, sample="auto")
    book.say(effects.summary())
    name, prefix = ex.labels.name, f"weight-effects-{position}"
    book.figure(
        f"{prefix}-importance",
        effects.plot(kind="importance"),
        effects,
        f"The mean size of each term’s weight effect in {ex.name}: its coefficient "
        "times its distance from its mean. The order is by that size.",
    )
    if book.teaching:
        book.figure(
            f"{prefix}-strips",
            effects.plot(kind="strips"),
            effects.details(kind="strips"),
            f"What each of the leading terms of {ex.name} adds to each "
            f"{ex.labels.noun}’s output.",
        )
    for feature in [
        one
        for one in (
            book.top_features if book.teaching else book.settings.explain.features
        )
        if one in ex.features and not ex.feature(one).categorical
    ][:1]:
        book.figure(
            f"{prefix}-feature",
            effects.plot(kind="feature", feature=feature),
            effects.details(kind="feature", feature=feature),
            f"The weight effect of {name(feature)} in {ex.name}.",
        )
    for pair in [
        one for one in book.settings.explain.pairs if set(one) <= set(ex.features)
    ][:1]:
        caption = f"The total weight effect of {name(pair[0])} and {name(pair[1])}."
        book.figure(
            f"{prefix}-pair",
            effects.plot(kind="pair", feature=pair),
            effects.details(kind="pair", feature=pair),
            caption,
        )

# %% tags=["teaching", "optional"]
for position, ex in enumerate(linear, 1):
    case = book.cases[0]
    one_row = ihml.weight_effects(
        case.explainers[book.explainers.index(ex)], [case.row]
    )
    book.figure(
        f"weight-effects-{position}-row",
        one_row.plot(kind="row"),
        one_row.table,
        f"What each term of {ex.name} adds to the output for {case.name}. A level that "
        "it lacks has an effect too, since the average has a share of that level.",
    )

# %% tags=["optional"]
for position, ex in enumerate(trees, 1):
    book.heading(f"Splits of {ex.name}")
    splits = ihml.tree_importance(ex)
    book.say(splits.summary())
    if "weight" in splits.table:
        book.aside(
            "Gain is how much splits improve the fit, and “Weight” is their number."
            + (
                " Cover is how many rows reach them."
                if splits.table.filter(like="cover").notna().any(axis=None)
                else ""
            )
        )
    book.figure(
        f"tree-importance-{position}",
        splits.plot(),
        splits,
        f"How the trees of {ex.name} use each feature. The order is by that use in "
        "training, and can differ from the book’s.",
    )

# %% tags=["optional"]
if forests:
    out_of_bag = ihml.oob_importance(forests)
    book.say(out_of_bag.summary())
    book.figure(
        "out-of-bag",
        out_of_bag.plot(),
        out_of_bag,
        "How much each tree’s error on the rows that it never saw grows when a "
        "feature is shuffled.",
    )

# %% [markdown] tags=["documentation", "review"]
# Related features can trade credit, so a refit may give quite different numbers here and nearly the same
# predictions.

# %% [markdown] tags=["teaching"]
# ## How far to trust it
#
# These numbers describe how the model was built, not how well it predicts. Related features can trade
# credit almost freely, so a refit may give quite different coefficients or splits and nearly the same
# predictions. Counts of splits also favour features with many distinct values.
