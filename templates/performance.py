# %% [markdown]
# # Performance
#
# :::{container} lede
# Does the model predict well enough to be worth explaining?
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

# %% tags=["setup"]
if not book.has_target:
    book.end_chapter("No target column was given, so the predictions cannot be compared with the truth.")

# %% [markdown] tags=["documentation", "review"]
# Each score stands beside that of a *baseline*, which predicts the same thing for every row. A model that
# does not clearly beat it has learnt little, however interesting its explanations look.

# %% [markdown] tags=["teaching"]
# Explanations describe the model, and they describe the world only as far as the model is right. So we
# first measure how right it is. A score alone means little, and each one here stands beside that of a
# *baseline*, which ignores the features and predicts the same thing for every row.
#
# Scores on the rows that a model was fitted to flatter it, since a flexible model can memorise them. The
# honest figure comes from *held-out* rows that played no part in fitting or tuning. Even that figure
# depends on which rows happened to be held out. To see by how much, we redraw the rows with replacement
# many times and score each draw; the middle 95% of those scores is the interval shown.

# %% [markdown]
# ## Scores

# %%
if book.has_target:
    scores = ihml.performance(book.held_out, reference=book.ex, time=book.time_column)
    book.say(book.held_out_caveat)
    book.say(scores.summary())
    book.show_contests()
    book.show_scores("scores", scores, f"Scores on {book.held_out_name}, with 95% intervals.")
if book.has_target and book.ex.classes:
    book.say(
        "The ROC AUC is the chance that a row of a class gets a higher probability of it than a row of "
        "another. The log loss and the Brier score grow as probabilities miss what happened: lower is better."
    )
if book.has_target and book.held_out is book.tests:
    training_scores = ihml.performance(book.explainers)
    book.show_scores("training-scores", training_scores, "Scores on the training data, for comparison.")

# %% [markdown]
# ## Where the predictions go wrong

# %%
if book.has_target:
    for kind, caption in book.performance_figures.items():
        book.figure(kind.replace("_", "-"), scores.plot(kind=kind), scores.details(kind), caption)

# %%
if book.has_target:
    with book.if_applicable():
        segments = ihml.weak_segments(book.held_out)
        book.say(segments.summary())
        book.export("segments", segments)

# %% [markdown]
# ## How far to trust it
#
# The intervals reflect only the luck of which rows are in the table, and they assume that rows are
# independent. They do not cover a change in the world after the data were gathered, or a test table that
# was consulted while the model was tuned.

# %% tags=["setup"]
book.show_flags("performance")
