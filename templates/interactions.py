# %% [markdown]
# # Interactions

# %% [markdown] tags=["lede"]
# Which features change each other’s effects?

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

book = ihml.open_book(config, model=model, data=data, target=target, settings=settings)

# %% [markdown] tags=["documentation", "review"]
# Two features *interact* when the effect of one depends on the other
# ([Friedman and Popescu 2008](references.bib#friedman2008)). *Strength* is how far that typically moves the
# output; related features can inflate it.

# %% [markdown] tags=["teaching"]
# ## The concept
#
# Two features *interact* when the effect of one depends on the value of the other. If they do not, their
# joint partial dependence is just the sum of their separate ones. Friedman’s *H* measures what that sum
# leaves over ([Friedman and Popescu 2008](references.bib#friedman2008)). With every function centred, and
# evaluated at each row of the table,
#
# $$H^2_{jk} = \frac{\sum_i (\mathrm{PD}_{jk} - \mathrm{PD}_j - \mathrm{PD}_k)^2}{\sum_i \mathrm{PD}_{jk}^2}$$
#
# The same idea tests one feature against all the others at once:
#
# $$H^2_j = \frac{\sum_i (f - \mathrm{PD}_j - \mathrm{PD}_{-j})^2}{\sum_i f^2}$$
#
# H is 0 where effects simply add up. Being a ratio, it can be large for a pair that hardly matters. So we
# rank by *strength*: the root mean square of the leftover, in the units of the output.

# %% [markdown] tags=["teaching", "algorithm"]
# **Finding interactions**
#
# 1. For each feature, measure its interaction with all the others.
# 2. Take the strongest, and measure its interaction with each other feature.
# 3. Plot the joint partial dependence of the strongest pair, to see what form the interaction takes.

# %% tags=["setup"]
if len(book.ex.features) < 2 or len(book.ex.X) < 2:
    book.end_chapter("An interaction needs two features and two rows.")

# %% [markdown] tags=["teaching"]
# ## By hand
#
# We test one leading feature against all the others, on 40 rows. A partial dependence *at* each row needs
# that row’s value combined with every other row: 1,600 hybrids.

# %% tags=["teaching"]
ex, rows, actual, feature, values = ihml.worked_example(book.ex, book.top_features)
few = rows[:40]


def dependence_at_rows(names, scale):
    hybrids = few.drop(columns=names).merge(few[names], how="cross")
    means = ex.predict(hybrids, scale=scale).reshape(len(few), len(few)).mean(axis=0)
    return means - means.mean()


def h_of(name, scale):
    whole = ex.predict(few, scale=scale) - ex.predict(few, scale=scale).mean()
    others = list(few.columns.drop(name))
    leftover = (
        whole - dependence_at_rows([name], scale) - dependence_at_rows(others, scale)
    )
    return np.sqrt((leftover**2).sum() / ((whole**2).sum() or 1)).round(4)


library = ihml.h_statistic(ex, scale=book.scale, rows=few)
h = library.table.set_index("feature")["h"].round(4)

# %% tags=["teaching", "setup"]
book.table(
    "worked-interaction",
    pd.DataFrame(
        {
            "feature": [feature],
            "by_hand": h_of(feature, book.scale),
            "library": h[feature],
        }
    ),
    f"H for the {library.subject.quantity} from {ex.name}, on the same 40 rows.",
    {"feature": "Feature", "by_hand": "By hand", "library": "By the library"},
)

# %% [markdown] tags=["teaching"]
# ## Each feature with all the others

# %%
overall = ihml.h_statistic(book.explainers)
book.say(overall.summary())
interacting = (overall.table["h"] > 1e-4).any()
if interacting:
    book.aside(overall.scale_note())
    book.figure(
        "h-overall",
        overall.plot(top=12),
        overall,
        f"How strongly each feature interacts on {book.data_name}, in order of that "
        "strength and not of importance.",
    )
else:
    book.export("h-overall", overall)
leading_pairs = []

# %% tags=["setup"]
if book.limit_note("interactions"):
    shares = ihml.h_statistic(book.explainers, scale=book.scale)
    with book.fold("As shares of the variance"):
        book.figure(
            "h-share",
            shares.plot(top=8, measure="h2", limit=book.limit("interactions")),
            shares,
            "The share of the predictions’ variance that each feature’s interactions "
            "make up.",
        )
book.flags("interactions")

# %% tags=["optional"]
if interacting and book.teaching:
    strongest = book.leaders(overall, "strength")[0]
    book.heading(f"The partners of {book.ex.labels.name(strongest)}")
    partners = ihml.h_pairwise(book.explainers, strongest)
    book.say(partners.summary())
    book.figure(
        "h-pairs",
        partners.plot(top=10),
        partners,
        "The strength of the interaction in each pair.",
    )

    leading_pairs = [
        (strongest, other)
        for other in book.leaders(partners, "strength", of="feature_2")[:5]
    ]

# %% tags=["teaching", "optional"]
if leading_pairs:
    second_opinion = ihml.pd_interaction(
        book.explainers, leading_pairs, scale=partners.scale, **book.options("effects")
    )
    book.figure(
        "pd-interaction",
        second_opinion.plot(),
        second_opinion,
        "A second measure for the leading pairs: how much the spread of one "
        "feature’s partial dependence varies along the other. It weighs all grid "
        "points alike, rare or common.",
    )

# %% tags=["optional"]
pairs, first_pair = list(book.settings.explain.pairs), set()
if interacting:
    every_pair = ihml.h_pairwise(book.ex)
    by_strength = every_pair.table.sort_values(
        "strength", ascending=False, kind="stable"
    )
    shown = by_strength[["feature", "feature_2"]]
    shown = shown[~shown.isin(book.ex.labels.privacy.private).any(axis=1)]
    if not book.teaching and every_pair.table["h"].max() > 1e-4:
        book.export("h-pairs", every_pair)
        book.table(
            "h-pairs",
            by_strength.query("h > 1e-4")
            .head(5)
            .assign(
                strength=lambda pairs: pairs["strength"].map(
                    every_pair.subject.distance
                )
            ),
            f"The strongest pairs found in {book.ex.name}"
            + (
                "."
                if book.ex.outputs[1:]
                else f", for the {every_pair.subject.quantity}."
            ),
            {"feature": "Feature", "feature_2": "With", "strength": "Strength"},
            unit=every_pair.subject.unit,
            save=False,
        )
    # A joint plot earns its room where interactions make up a tenth of the variance.
    if len(shown) and (book.teaching or overall.table["h2"].max() >= 0.1):
        first_pair = set(shown.iloc[0])
        if first_pair not in map(set, pairs):
            pairs.append(tuple(shown.iloc[0]))
for position, pair in enumerate(pairs, 1):
    names = " and ".join(map(book.ex.labels.name, pair))
    why = (
        f"the strongest pair found in {book.ex.name}"
        if set(pair) == first_pair
        else "a pair that the author chose"
    )
    book.heading(f"The joint effect of {names}")
    joint = ihml.partial_dependence(book.explainers, pair, **book.options("effects"))
    book.say(joint.summary())
    book.figure(
        f"pd-pair-{position}",
        joint.plot(),
        joint,
        f"The joint partial dependence on {names}: {why}. Its corners may hold no real "
        f"{book.ex.labels.plural}.",
    )

# %% [markdown] tags=["teaching"]
# ## Exercises

# %% [markdown] tags=["teaching", "exercise"]
# **Exercise: read the figure**
#
# Which feature has the first model’s longest bar of interaction strength? Is that the feature which the
# Summary ranks first?

# %% tags=["teaching", "answer"]
first = overall.table.query("model == @ex.name").nlargest(1, "strength").iloc[0]
if interacting:
    book.say(
        f"{ex.labels.name(first['feature'])} interacts most, and "
        f"{ex.labels.name(book.leaders(book.ranking, 'importance')[0])} is the most "
        "important. Strength is in the units of the output, so important features "
        "tend to lead here too."
    )
else:
    book.say("There are no bars, since no feature interacts with another.")

# %% [markdown] tags=["teaching", "exercise"]
# **Exercise: change the code**
#
# Call `h_of` on the other scale, `"link"` or `"response"`. Why can the two differ for a classifier or a
# model of counts, and not for a plain regression?

# %% tags=["teaching", "answer"]
book.say(
    f"H is {h_of(feature, 'response'):.3f} on the response scale and "
    f"{h_of(feature, 'link'):.3f} on the link scale. Effects that add up in log-odds "
    "or logs do not add up in probabilities or counts. A plain regression has only "
    "one scale."
)

# %% [markdown] tags=["teaching"]
# ## How far to trust it
#
# An interaction belongs to a scale: effects that add up in logs multiply in amounts, and those that add up
# in log-odds do not in probabilities. Joint plots are on the scale of the prediction, so they can show an
# interaction where H, on the other scale, finds none. Related features can also inflate H, because it asks
# the model about combinations that do not occur. For the same reason, the corners of a joint plot may hold
# no real rows.

# %% tags=["teaching", "setup"]
book.aside(overall.sampling_note())
