# %% [markdown]
# # Why it changed

# %% [markdown] tags=["lede"]
# Which features account for the change?

# %% tags=["parameters"]
config = "../report.yml"
model = None
data = None
target = None
settings = {}

# %%
import pandas as pd

import ihml
from ihml.text import listed

book = ihml.open_book(config, model=model, data=data, target=target, settings=settings)
versions = book.versions
old, new = versions.old, versions.new
changes = versions.changes

# %% [markdown]
# A feature’s *contribution* to a prediction is its Shapley value. The new model’s contributions less the old
# one’s add up to each row’s change, apart from the change in the average, which belongs to no feature.

# %%
book.say(changes.note("reasons") or "No feature acts differently.")
book.aside(changes.scale_note())
sizes = changes.table.groupby("feature")["importance"].mean()
sizes = sizes[sizes > 0.01 * sizes.max()].sort_values(ascending=False, kind="stable")
if len(sizes):
    book.figure(
        "reasons",
        changes.plot(top=15),
        changes,
        f"How much each feature’s contribution changed, on average over the "
        f"{new.labels.plural} of {new.labels.table}. The largest change comes first.",
    )

# %% tags=["optional"]
if features := [name for name in sizes.index if name not in new.labels.privacy.private][
    :6
]:
    book.heading("The curves that changed")
    curves = ihml.partial_dependence([new, old], features, **book.options("effects"))
    if len(new.outputs) <= 3:  # the figure has room for no more
        book.say(curves.summary())
    book.figure(
        "curves",
        curves.plot(),
        curves,
        f"Partial dependence on {new.labels.table}. A feature that was added or "
        "dropped has one line.",
    )

# %% tags=["optional"]
if count := book.settings.explain.movers:
    book.heading("The largest movers")
    rows = changes.rows[: changes.rows["row"].nunique()]
    rows = rows.loc[(rows["new"] - rows["old"]).abs().nlargest(count).index]
    own = ihml.compare(old, new, rows["row"].tolist())
    reasons = own.contributions[: len(own.contributions) // len(new.outputs)]
    id_column, lines = book.settings.data.id_column, []
    for line in rows.itertuples():
        amounts = reasons.query("row == @line.row").set_index("feature")["contribution"]
        leading = amounts[amounts.abs().nlargest(3).index]
        named = [
            f"{new.labels.name(name)} ({own.subject.amount(amount, signed=True)})"
            for name, amount in leading[leading != 0].items()
        ]
        name = str(
            new.table[id_column].iloc[line.row] if id_column in new.table else line.row
        )
        lines.append([name, line.old, line.new, listed(named)])
    header = (
        new.labels.name(id_column)
        if id_column in new.table
        else new.labels.noun.capitalize()
    )
    book.table(
        "movers",
        pd.DataFrame(lines, columns=[header, "Old", "New", "Leading reasons"]),
        f"The {new.labels.plural} of {new.labels.table} whose {new.subject.quantity} moved most, "
        "with the largest changes in their contributions to the "
        f"{own.subject.quantity}.",
        unit=new.subject.unit,
        most=None,
    )

# %% [markdown]
# ## How far to trust it
#
# Where a related feature replaces another, both show large changes, which partly cancel in each row.

# %% tags=["setup"]
book.aside(changes.sampling_note())
