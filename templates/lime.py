# %% [markdown]
# # LIME
#
# :::{container} lede
# Near one row, which simple rule imitates the model?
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

# %% [markdown] tags=["documentation", "review"]
# LIME (local interpretable model-agnostic explanations) invents rows around the one to be explained, asks
# the model about them, and fits a small linear model in which closer rows count for more
# {cite:p}`ribeiro2016`. Each weight is the effect of being in the same range or category as the row. The
# weights deserve belief only as far as that small model fits, which its R² shows.

# %% [markdown] tags=["teaching"]
# ## The concept
#
# A winding road is nearly straight if you look at a short enough stretch. LIME (local interpretable
# model-agnostic explanations) bets that a model is like that: near one row $x$, a small linear model $g$
# can imitate it {cite:p}`ribeiro2016`. It invents rows $z$, counts each by its closeness $w(z)$ to $x$, and
# chooses $g$ to minimise
#
# $$\sum_z w(z) \, (f(z) - g(z))^2$$
#
# The inputs of $g$ are not the features themselves, but whether each lies in the same bin or category as in
# $x$. So a coefficient of $g$ is the effect of *being like this row* in that feature, compared with being
# otherwise. LIME calls these coefficients its *weights*.
#
# :::{admonition} LIME
# :class: algorithm
#
# 1. Cut numeric features into bins, and draw new rows feature by feature from the table’s frequencies.
# 2. Code each feature 1 if it is in the same bin or category as the row to be explained, and 0 if not.
# 3. Measure each new row’s closeness to that row.
# 4. Ask the model for its predictions.
# 5. Select a few features, and fit a linear model on their codes, in which closer rows count for more.
# :::
#
# The number of bins, the distance, the width of the neighbourhood and the way of selecting features are all
# free choices, and they change the answer. Tuning them needs care: a very narrow neighbourhood holds so few
# rows that anything fits it. Every setting is therefore judged on one and the same fresh set of rows.

# %% [markdown] tags=["teaching"]
# ## By hand

# %% tags=["teaching"]
with book.if_applicable():
    example = ihml.worked_example(book.ex, "lime", book.example_rows, book.top_features)
    book.worked("lime", example)
    book.exercise(example.question, example.answer)

# %%
fits = []
for case in book.cases:
    book.heading(case.title)
    usual = ihml.lime(case.explainers, [case.row], **book.options("lime"))
    book.say(usual.summary())
    book.figure(f"lime-{case.row}", usual.plot(), usual.table, f"LIME’s weights for {case.name}.")
    tuned = ihml.lime(case.explainers, [case.row], tune=True, **book.options("lime"))
    book.figure(
        f"lime-tuned-{case.row}",
        tuned.plot(),
        tuned.table,
        "The same row, tuned: with the bins, distance and selection of features that do best on fresh rows.",
    )
    fits.append((usual, tuned))

# %% [markdown]
# ## How far to trust it
#
# An R² near 1 means that the small model imitates the real one well around the row. Below 0.5 its weights
# are a rough sketch, and below 0.25 they should not be quoted. Each setting draws rows of its own, so
# tuning compares them by *fresh R²*, on one new set of rows, which is a harder test: those limits are for
# the plain R². *Stability* is the share of the weight that is on features which other draws select too. The
# invented rows ignore how features go together, and the weights do not add up to the prediction.
#
# The table’s settings are the number of bins into which numbers are cut, and the measure of distance: Gower’s
# averages the features’ gaps, and the Euclidean is a straight line. A number after it is the width of the
# neighbourhood. *Effective rows* is how many rows of equal closeness the invented ones are worth.

# %% tags=["setup"]
book.show_lime_fits(fits)
book.show_flags("lime")
