# %% [markdown]
# # Permutation importance

# %% [markdown] tags=["lede"]
# Which features does the model need in order to predict well?

# %% tags=["parameters"]
config = "../report.yml"
model = None
data = None
target = None
settings = {}

# %%
import numpy as np
import pandas as pd

import ihml
from ihml.text import listed, number

book = ihml.open_book(config, model=model, data=data, target=target, settings=settings)

# %% tags=["setup"]
if not book.ex.has_target:
    book.end_chapter(
        "This method measures errors, so it needs the target, and no target column "
        "was given."
    )

# %% [markdown] tags=["documentation", "review"]
# Shuffle one feature’s values, and the rise in error shows how much the model relies on it
# ([Breiman 2001](references.bib#breiman2001)). Related features can stand in for each other, and another
# model might do without this one.

# %% [markdown] tags=["teaching"]
# ## The concept
#
# To learn what a feature is worth, take it away and see what breaks. We cannot delete a column, since the
# model expects it. We can make it useless, by shuffling its values among the rows. The column keeps its
# distribution and loses its tie to the target. If the error jumps, the model relied on the feature; if the
# error stays put, it did not ([Breiman 2001; Fisher et al. 2019](references.bib#breiman2001,fisher2019)).
#
# With a loss $L$, and $X^{(j)}$ for the table in which feature $j$ is shuffled, the importance is
#
# $$I_j = L(y, f(X^{(j)})) - L(y, f(X))$$
#
# or the ratio of the two losses. The model is never refitted.

# %% [markdown] tags=["teaching", "algorithm"]
# **Permutation importance**
#
# 1. Score the model on the table as it is.
# 2. Shuffle one feature, predict, and score again.
# 3. Compare the two scores.
# 4. Repeat with fresh shuffles and average; then go on to the next feature.

# %% [markdown] tags=["teaching"]
# ## By hand
#
# `worked_example` gives the first model, 500 rows drawn from its table, their targets and a leading feature.
# We score those rows, shuffle that one feature five times, and score them again.

# %% tags=["teaching"]
ex, rows, actual, feature, values = ihml.worked_example(book.ex, book.top_features)


def loss(table):
    """The root mean squared error; for classes, the log loss."""
    if not ex.classes:
        return np.sqrt(np.mean((ex.predict(table) - actual) ** 2))
    chances = ex.for_output(list(ex.classes)).predict(table)
    return -np.log(
        chances[np.arange(len(table)), actual.astype(int)].clip(1e-15)
    ).mean()


def rise(name, seed):
    shuffled = rows[name].sample(frac=1, random_state=seed, ignore_index=True)
    return loss(rows.assign(**{name: shuffled})) - loss(rows)


found = ihml.permutation_importance(book.ex, loss="log_loss" if ex.classes else "rmse")
library = found.table.set_index("feature")["importance"]
by_hand = np.mean([rise(feature, seed) for seed in range(5)])

# %% tags=["teaching", "setup"]
book.table(
    "worked-permutation",
    pd.DataFrame(
        {
            "feature": [feature],
            "before": loss(rows),
            "by_hand": by_hand,
            "library": library[feature],
        }
    ),
    f"The rise in the {'log loss' if ex.classes else 'RMSE'} of {ex.name} on "
    f"{book.data_name}. The library draws other rows and other shuffles, so the two "
    "figures differ by chance.",
    {
        "feature": "Shuffled",
        "before": "Loss before",
        "by_hand": "Rise, by hand",
        "library": "Rise, by the library",
    },
    unit="" if ex.classes else ex.subject.unit,
)

# %% [markdown] tags=["teaching"]
# ## Single features

# %%
importance = book.ranking
where = importance.subject.labels.table
on_test = where != book.data_name
part = importance.parts[0]
unit = "" if part.is_ratio else part.unit
book.say(importance.summary())
book.figure(
    "permutation",
    importance.plot(top=15),
    importance,
    f"Permutation importance on {where}, which orders the features in this book. "
    "Lines are 95% intervals. A bar that points left means that shuffling helped.",
)

# %% tags=["setup"]
book.flags("permutation")

# %% tags=["optional"]
if book.held_out is book.tests:
    other = ihml.permutation_importance(
        book.explainers if on_test else book.tests, **book.options("permutation")
    )
    name = "permutation-training" if on_test else "permutation-test"
    elsewhere = other.subject.labels.table
    if on_test:
        remark = "A feature that matters more in training may have been overfitted."
    else:
        unclear = not (other.parts[0].table["low"] > other.parts[0].is_ratio).any()
        why = (
            "no feature clearly helps"
            if unclear
            else "a leading feature has drifted far"
        )
        remark = f"The book’s order does not follow {elsewhere}, where {why}."
    if book.teaching:
        caption = f"The same on {elsewhere}. {remark}"
        book.figure(name, other.plot(top=10), other, caption)
    else:
        book.export(name, other)
        keys = ["model", "feature"]
        ranked = importance.table[[*keys, "importance"]]
        both = other.table.merge(ranked, "left", keys, suffixes=("", "_for_order"))
        book.export(name, both)
        names = [
            *book.leaders(importance, "importance")[:6],
            *book.leaders(other, "importance")[:3],
        ]
        leading = pd.DataFrame({"feature": list(dict.fromkeys(names))})
        book.table(
            name,
            leading.merge(both),
            f"Permutation importance on both tables. {remark}",
            {
                "feature": "Shuffled",
                "importance_for_order": f"On {where}",
                "importance": f"On {elsewhere}",
            },
            unit=unit,
            save=False,
        )

# %% [markdown] tags=["teaching"]
# ## Related features, shuffled together
#
# When two features carry the same information, shuffling one leaves the other to stand in, and both can
# look less important than they are. Shuffling them as one group shows what that information is worth.

# %%
with book.if_applicable():
    correlation = ihml.correlation(book.ex)
    if book.teaching:
        book.figure(
            "dendrogram",
            correlation.plot(kind="dendrogram", top=36),
            correlation,
            "Features joined by how strongly they are associated. Those that join "
            "early form a group.",
        )
    if groups := book.settings.methods.permutation.groups or correlation.groups:
        grouped = ihml.permutation_importance(
            book.tests if on_test else book.explainers,
            groups=groups,
            **book.options("permutation"),
        )
        caption = f"The importance of related features, shuffled together, on {where}."
        for name, members in groups.items():
            if len(members) > 3:
                named = listed(map(book.ex.labels.name, members), 8)
                caption += f" The group “{name}” holds {named}."
        if book.teaching:
            book.say(grouped.summary())
            book.figure("permutation-groups", grouped.plot(top=10), grouped, caption)
        else:
            book.table(
                "permutation-groups",
                grouped.table[grouped.table["feature"].isin(list(groups))],
                caption,
                {
                    "feature": "Group",
                    "importance": "Importance",
                    "low": "95% from",
                    "high": "to",
                },
                unit=unit,
            )
    elif book.teaching:
        book.say("No features are related closely enough to form a group.")

# %% [markdown] tags=["teaching"]
# ## Exercises

# %% [markdown] tags=["teaching", "exercise"]
# **Exercise: read the figure**
#
# In the first figure, find the first model’s longest bar and its interval. How many other features have an
# interval that reaches it, and so might matter as much?

# %% tags=["teaching", "answer"]
own = importance.table.query("model == @ex.name")
rivals = own[1:][own["high"][1:] >= own["low"].iloc[0]]
book.say(
    f"For {ex.name}, {ex.labels.name(own['feature'].iloc[0])} leads. Intervals that "
    f"reach its own: {len(rivals)}."
)

# %% [markdown] tags=["teaching", "exercise"]
# **Exercise: change the code**
#
# Change `rise` so that it shuffles the two leading features together, with one order of the rows for both.
# Is the rise the sum of their separate rises?

# %% tags=["teaching", "answer"]
pair = book.top_features[:2]
together = loss(
    rows.assign(**rows[pair].sample(frac=1, random_state=0, ignore_index=True))
) - loss(rows)
book.say(
    f"Together the loss rises by {number(together)}, against a sum of "
    f"{number(sum(rise(name, 0) for name in pair))}. Importances do not add up, since "
    "the loss is not linear and features share information."
)

# %% [markdown] tags=["teaching"]
# ## How far to trust it
#
# Importance is a property of this model, not of the feature: another model might do as well without it. It
# says nothing about the direction of an effect. Shuffling also creates rows that could not occur, and part
# of the rise in error may come from the model’s guesses about those.

# %% tags=["teaching", "setup"]
book.aside(importance.sampling_note())
