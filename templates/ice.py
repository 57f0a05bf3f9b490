# %% [markdown]
# # Individual conditional expectation
#
# :::{container} lede
# Does every row respond to a feature as the average does?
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
# An *individual conditional expectation* (ICE) curve follows one row’s prediction as a feature changes;
# partial dependence is the mean of these curves {cite:p}`goldstein2015`. *Centred* curves all start at
# zero. If they then run together, the average speaks for every row. If they fan out, the effect depends on
# other features.

# %% [markdown] tags=["teaching"]
# ## The concept
#
# An average can hide a great deal. If a feature raises half of the predictions and lowers the rest, its
# partial dependence is flat. The remedy is to skip the averaging and draw one curve for each row $i$
# {cite:p}`goldstein2015`:
#
# $$\mathrm{ICE}_{ij}(v) = f(v, x_{i,-j})$$
#
# These *individual conditional expectation* (ICE) curves lie at different heights, because rows differ in
# other ways, and that makes their shapes hard to compare. *Centring* subtracts each curve’s first value, so
# that all start at zero. Centred curves that run together mean that the feature acts alike on every row.
# Curves that fan out reveal an interaction.
#
# :::{admonition} ICE curves
# :class: algorithm
#
# 1. Choose a grid of values for the feature.
# 2. For each row, predict at every grid value, with the row’s other features unchanged.
# 3. To centre, subtract the row’s prediction at the first value.
# 4. Draw a line for each row, and their mean on top.
# :::

# %% [markdown] tags=["teaching"]
# ## By hand

# %% tags=["teaching"]
with book.if_applicable():
    example = ihml.worked_example(book.ex, "ice", book.example_rows, book.top_features)
    book.worked("ice", example)
    book.exercise(example.question, example.answer)

# %% [markdown]
# ## One curve for each row

# %%
features = book.ice_features
curves = ihml.ice(book.explainers, features, sample="auto", **book.options("effects"))
book.figure("ice", curves.plot(), curves, "ICE curves. The heavy line is their mean, the partial dependence.")

# %% [markdown]
# ## Centred curves

# %%
centred = ihml.ice(book.explainers, features, center=True, sample="auto", **book.options("effects"))
book.say(centred.summary())
book.figure("ice-centred", centred.plot(), centred, "The same curves, each shifted to start at zero.")

# %%
if book.has_link:
    on_link = ihml.ice(
        book.explainers, features, center=True, scale="link", sample="auto", **book.options("effects")
    )
    book.heading("On the link scale")
    book.say(
        "A probability or a mean count is squeezed near its bounds, which alone makes curves fan out. "
        "The link scale (log-odds or log) removes that squeeze, so what fanning remains is an interaction."
    )
    book.figure("ice-link", on_link.plot(), on_link, "Centred ICE curves on the link scale.")

# %%
if subset := book.settings.explain.subset:
    chosen = ihml.ice(book.among(subset), features, sample="auto", **book.options("effects"))
    book.heading(f"Rows where {subset}")
    book.say(chosen.summary())
    book.figure(
        "ice-subset", chosen.plot(), chosen, "ICE curves of these rows, over their own range of values."
    )

# %% [markdown]
# ## How far to trust it
#
# Only one point on each curve is a row that exists. The farther the curve runs from that point, the more it
# rests on combinations that the model may never have seen. Fanning shows an interaction on the scale that
# is drawn, but not with which feature. Probabilities fan out even where log-odds simply add up.

# %% tags=["setup"]
book.show_making(centred)
book.show_flags("ice")
