# %% [markdown]
# # Model and data

# %% [markdown] tags=["lede"]
# What exactly is being explained, and on which rows?

# %% tags=["parameters"]
config = "../report.yml"
model = None
data = None
target = None
settings = {}

# %%
import ihml
from ihml.text import listed, percent

book = ihml.open_book(config, model=model, data=data, target=target, settings=settings)

# %% [markdown] tags=["teaching"]
# An explanation is a statement about one fitted model on one table. Change either and the numbers change,
# so it pays to look at both first. Watch for features with many gaps or one dominant value, and for ranges
# that hold few rows: the model has seen little there, and its behaviour there says little about the world.

# %% [markdown]
# ## The model

# %%
for position, ex in enumerate(book.explainers, 1):
    quantity = (
        "probability of each class" if len(ex.classes) > 2 else ex.subject.quantity
    )
    told = [f"{ex.name} gives the {quantity}.", *ex.notes]
    if lacking := [one for one in book.ex.features if one not in ex.features]:
        told.append(f"It does not use {listed(map(ex.labels.name, lacking), 8)}.")
    if extra := [one for one in ex.features if one not in book.ex.features]:
        told.append(
            f"Unlike {book.ex.name}, it uses {listed(map(ex.labels.name, extra), 8)}."
        )
    book.say(" ".join(told))
    book.table(
        f"model-{position}",
        ihml.describe_model(ex),
        f"The steps of {ex.name}, with the settings that differ from the library’s "
        "defaults.",
        {"step": "Step", "kind": "Kind", "settings": "Settings"},
    )

# %% [markdown]
# ## The data

# %%
description = ihml.describe_data(book.ex)
book.say(description.summary())

# %% tags=["setup"]
ranks = {
    name: rank for rank, name in enumerate(book.leaders(book.ranking, "importance"))
}
features = description.table.sort_values(
    "feature", key=lambda names: names.map(ranks), kind="stable"
)
features["kind"] = features["kind"].replace({"float": "numeric", "integer": "numeric"})
features["missing"] = [percent(share) if share else "" for share in features["missing"]]
columns = {"feature": "Feature", "kind": "Kind", "values": "Values"}
columns |= {"missing": "Missing"} if features["missing"].any() else {}
book.table(
    "features",
    features,
    "The features, the most important first.",
    columns,
    most=20,
)

# %% tags=["optional"]
if book.ex.has_target:
    caption = f"The distribution of {book.ex.subject.target_name} in {book.data_name}."
    book.figure(
        "target",
        description.plot(kind="target"),
        description.details("target"),
        caption,
    )

# %% tags=["optional"]
if book.ex.has_target and book.settings.data.time_column:
    with book.if_applicable():
        series = ihml.target_over_time(
            book.ex, book.settings.data.time_column, test=book.test
        )
        book.figure(
            "target-over-time",
            series.plot(),
            series,
            f"The target, {book.ex.subject.target_name}, over time.",
        )
        book.export("target-over-time", series.points)

# %% tags=["teaching"]
book.figure(
    "distributions",
    description.plot(features=book.top_features),
    description.details("features", features=book.top_features),
    "The distributions of the features that the following chapters look at most "
    "closely.",
)

# %% [markdown]
# ## Features that move together
#
# Most methods change one feature and hold the others still. With strongly related features, that makes rows
# unlike any real one.

# %%
with book.if_applicable():
    correlation = ihml.correlation(book.ex)
    book.say(correlation.summary())
    book.export("correlation", correlation)
    if correlation.groups or book.teaching or book.limit_note("correlation"):
        book.figure(
            "correlation",
            correlation.plot(kind="matrix"),
            correlation,
            "Spearman’s correlation of ranks. Where levels have no order, it says "
            "from 0 to 1 how well one feature tells the other (Cramér’s V, or the "
            "correlation ratio)." + book.limit_note("correlation"),
        )

# %% tags=["optional"]
for position, (test, *_) in enumerate(book.tables.values()):
    book.heading(f"The training data against {test.labels.table}")
    drift = ihml.drift(book.ex, test)
    book.say(" ".join([drift.summary(), *test.notes]))
    name = f"drift-{position + 1}" if position else "drift"
    book.export(name, drift)
    if drift.drifted or book.teaching or "drift" in book.settings.review.limits:
        book.figure(
            name,
            drift.plot(limit=book.limit("drift")),
            drift,
            f"How far each feature’s distribution shifts in {test.labels.table}: "
            "0 is not at all, under 0.1 slightly, and over 0.25 much.",
        )

# %% tags=["setup"]
book.flags("model-and-data")
