# %% [markdown]
# # Model and data
#
# :::{container} lede
# What exactly is being explained, and on which rows?
# :::

# %% tags=["parameters"]
config = "../report.yml"
model = None
data = None
target = None
settings = {}

# %% tags=["setup"]
import ihml

book = ihml.open_book(config, model=model, data=data, target=target, settings=settings)

# %% [markdown] tags=["teaching"]
# An explanation is a statement about one fitted model on one table. Change either and the numbers change,
# so it pays to look at both first. Watch for features with many gaps or one dominant value, and for ranges
# that hold few rows: the model has seen little there, and its behaviour there says little about the world.

# %% [markdown]
# ## The model

# %%
for position, ex in enumerate(book.explainers, 1):
    book.say(" ".join([f"{ex.name} {book.role(ex)}.", *ex.notes]))
    book.table(
        f"model-{position}",
        ihml.describe_model(ex),
        f"The steps of {ex.name}, with the settings that differ from the library’s defaults.",
        {"step": "Step", "kind": "Kind", "settings": "Settings"},
    )

# %% [markdown]
# ## The data

# %%
data_description = ihml.describe_data(book.ex)
book.say(data_description.summary())
book.show_features(data_description)

# %%
if book.has_target:
    book.figure(
        "target",
        data_description.plot(kind="target"),
        data_description.details("target"),
        f"The distribution of {book.target_name} in {book.data_name}.",
    )
if book.has_target and book.time_column:
    series = ihml.target_over_time(book.ex, book.time_column, test=book.test)
    book.figure("target-over-time", series.plot(), series, f"The target, {book.target_name}, over time.")

# %%
book.figure(
    "distributions",
    data_description.plot(features=book.top_features),
    data_description.details("features", features=book.top_features),
    "The distributions of the features that the following chapters look at most closely.",
)

# %% [markdown]
# ## Features that move together
#
# Most methods in this book change one feature and hold the others still. Where features are strongly
# related, that makes rows unlike any real one, and it lets related features stand in for each other. Here
# *correlation* is Spearman’s, of ranks. Where a feature’s levels have no order, it says from 0 to 1 how
# well one feature tells the other (Cramér’s V, or the correlation ratio).

# %%
with book.if_applicable():
    correlation = ihml.correlation(book.ex)
    book.say(correlation.summary())
    book.figure(
        "correlation",
        correlation.plot(kind="matrix"),
        correlation,
        "How strongly pairs of features are associated.",
    )

# %%
if book.test:
    book.heading("Training and test data")
    drift = ihml.drift(book.ex, book.test)
    book.say(" ".join([drift.summary(), *book.test.notes]))
    book.figure(
        "drift",
        drift.plot(),
        drift,
        "How far each feature’s distribution shifts in the test data. The index is 0 for equal "
        "distributions, slight under 0.1, and large over 0.25.",
    )
book.show_flags("model-and-data")
