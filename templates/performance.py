# %% [markdown]
# # Performance

# %% [markdown] tags=["lede"]
# Does the model predict well enough to be worth explaining?

# %% tags=["parameters"]
config = "../report.yml"
model = None
data = None
target = None
settings = {}

# %%
import ihml

book = ihml.open_book(config, model=model, data=data, target=target, settings=settings)

# %% tags=["setup"]
if not book.ex.has_target:
    book.end_chapter(
        "No target column was given, so the predictions cannot be compared with the "
        "truth."
    )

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

# %% tags=["setup"]
if book.held_out is book.tests:
    book.say(
        "The scores are for the test data, which the author gave as held out from "
        "fitting."
    )
else:
    book.say(
        "No test table with a target was given, so these rows are not known to be "
        "held out. If the model was fitted to them, its scores are too good."
    )

# %%
scores = ihml.performance(
    book.held_out, reference=book.explainers, time=book.settings.data.time_column
)
book.say(scores.summary())
for rival in book.held_out[1:]:
    with book.if_applicable():
        book.say(ihml.compare_scores(book.held_out[0], rival).summary())
book.export("scores", scores)
book.table(
    "scores",
    scores.worded(),
    f"Scores on {book.held_out_name}, with 95% intervals.",
    save=False,
)

# %% tags=["setup"]
if book.ex.classes:
    book.say(
        "The ROC AUC is the chance that a row of a class gets a higher probability "
        "of it than a row of another. The log loss and the Brier score grow as "
        "probabilities miss what happened: lower is better."
    )

# %% tags=["optional"]
if book.held_out is book.tests:
    training = ihml.performance(book.explainers)
    book.export("training-scores", training)
    book.table(
        "training-scores",
        training.worded(),
        "Scores on the training data, for comparison.",
        save=False,
    )

# %% [markdown]
# ## Where the predictions go wrong

# %%
least = book.settings.privacy.smallest_group
captions = {
    "roc": f"ROC curve on {book.held_out_name}. The closer to the top left corner, the better the ranking.",
    "precision_recall": "Precision against recall: how often the model is right when it names a class, "
    "as it is made to find more of that class.",
    "calibration": "Calibration. On the diagonal, predicted probabilities match what happened.",
    "confusion": "Actual classes against those that the model chooses.",
    "fit": (
        f"Predicted against actual values on {book.held_out_name}. Perfect "
        "predictions lie on the diagonal."
    )
    + (f" Each dot is the mean of {least} similar rows." if least > 1 else ""),
    "errors": "The distribution of the errors: prediction minus actual value.",
    "time": "Predicted and actual values over time.",
}
for kind in scores.kinds:
    book.figure(
        kind.replace("_", "-"),
        scores.plot(kind=kind),
        scores.details(kind),
        captions[kind],
    )

# %%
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
book.flags("performance")
