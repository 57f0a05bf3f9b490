# %% [markdown]
# # Interactions
#
# :::{container} lede
# Which features change each other’s effects?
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
# Two features *interact* when the effect of one depends on the value of the other. Friedman’s *H* compares
# their joint effect with the sum of their separate effects: 0 means that the effects simply add up
# {cite:p}`friedman2008`. Since H is a ratio, it can be large for features that hardly matter. The figures
# therefore rank by *strength*, the typical size of the interaction in the units of the output.

# %% [markdown] tags=["teaching"]
# ## The concept
#
# Two features *interact* when the effect of one depends on the value of the other. If they do not, their
# joint partial dependence is just the sum of their separate ones. Friedman’s *H* measures what that sum
# leaves over {cite:p}`friedman2008`. With every function centred, and evaluated at each row of the table,
#
# $$H^2_{jk} = \frac{\sum_i (\mathrm{PD}_{jk} - \mathrm{PD}_j - \mathrm{PD}_k)^2}{\sum_i \mathrm{PD}_{jk}^2}$$
#
# The same idea tests one feature against all the others at once:
#
# $$H^2_j = \frac{\sum_i (f - \mathrm{PD}_j - \mathrm{PD}_{-j})^2}{\sum_i f^2}$$
#
# H is 0 where effects simply add up. Being a ratio, it can be large for a pair that hardly matters. So we
# rank by *strength*: the root mean square of the leftover, in the units of the output.
#
# :::{admonition} Finding interactions
# :class: algorithm
#
# 1. For each feature, measure its interaction with all the others.
# 2. Take the strongest, and measure its interaction with each other feature.
# 3. Plot the joint partial dependence of the strongest pair, to see what form the interaction takes.
# :::

# %% tags=["setup"]
if len(book.ex.features) < 2:
    book.end_chapter("The model has a single feature, so nothing can interact.")

# %% [markdown] tags=["teaching"]
# ## By hand

# %% tags=["teaching"]
with book.if_applicable():
    example = ihml.worked_example(book.ex, "interaction", book.example_rows, book.top_features)
    book.worked("interaction", example)
    book.exercise(example.question, example.answer)

# %% [markdown]
# ## Each feature with all the others

# %%
with book.if_applicable():
    overall = ihml.h_statistic(book.explainers)
    book.say(overall.summary())
    book.show_scale(overall)
    strongest = book.strongest(overall)
    if strongest:
        book.figure("h-overall", overall.plot(top=12), overall, "How strongly each feature interacts.")
    else:
        book.export("h-overall", overall)

# %%
leading_pairs = []
if len(book.ex.features) > 1 and strongest:
    book.heading(f"The partners of {book.labels.name(strongest)}")
    partners = ihml.h_pairwise(book.explainers, strongest)
    book.say(partners.summary())
    book.figure("h-pairs", partners.plot(top=10), partners, "The strength of the interaction in each pair.")

    leading_pairs = book.leading_pairs(partners)
    second_opinion = ihml.pd_interaction(
        book.explainers, leading_pairs, scale=partners.scale, **book.options("effects")
    )
    book.figure(
        "pd-interaction",
        second_opinion.plot(),
        second_opinion,
        "A second measure for the leading pairs: how much the spread of one feature’s partial dependence "
        "varies along the other. It weighs all grid points alike, rare or common.",
    )

# %%
for position, (pair, why) in enumerate(book.joint_pairs(leading_pairs), 1):
    names = " and ".join(map(book.labels.name, pair))
    joint = ihml.partial_dependence(book.explainers, pair, **book.options("effects"))
    book.heading(f"The joint effect of {names}")
    book.say(joint.summary())
    book.figure(
        f"pd-pair-{position}", joint.plot(), joint, f"The joint partial dependence on {names}: {why}."
    )

# %% [markdown]
# ## How far to trust it
#
# An interaction belongs to a scale: effects that add up in logs multiply in amounts, and those that add up
# in log-odds do not in probabilities. Joint plots are on the scale of the prediction, so they can show an
# interaction where H, on the other scale, finds none. Related features can also inflate H, because it asks
# the model about combinations that do not occur. For the same reason, the corners of a joint plot may hold
# no real rows.

# %% tags=["setup"]
if len(book.ex.features) > 1:
    book.show_making(overall)
book.show_flags("interactions")
