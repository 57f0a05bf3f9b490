# %% [markdown]
# # Final thoughts

# %% [markdown] tags=["lede"]
# Where do the methods agree, and what can none of them say?

# %% tags=["parameters"]
config = "../report.yml"
model = None
data = None
target = None
settings = {}

# %%
import ihml

book = ihml.open_book(config, model=model, data=data, target=target, settings=settings)

# %% [markdown] tags=["teaching"]
# Each method asks a slightly different question, so some disagreement is to be expected. What several of
# them find is the safest thing to repeat.
#
# ## The model as a whole

# %%
overall = ihml.agreement(book.rankings())
book.say(overall.summary())
caption = (
    f"The rank that each method gives the leading features, on {book.data_name}. "
    "Partial dependence ranks by how much a feature’s curve varies."
)
if (ranked_on := book.ranking.subject.labels.table) != book.data_name:
    caption += f" The book’s order can differ, since it rests on {ranked_on}."
caption += book.limit_note("agreement")
book.figure("agreement", overall.plot(), overall, caption)

# %%
for case in book.cases:
    results = book.rankings(case)
    local = ihml.agreement(results)
    without_lime = ihml.agreement(
        {one: results[one] for one in ("Shapley", "Break Down")}
    )
    if not book.teaching and without_lime.overlap > 0.5:
        book.export(f"agreement-{case.key}", local)
        continue
    book.heading(case.title)
    book.say(local.summary())
    if not any(isinstance(result, ihml.Lime) for result in results.values()):
        book.aside(f"LIME is left out, since a fit around {case.name} is too poor.")
    book.figure(
        f"agreement-{case.key}",
        local.plot(),
        local,
        f"The rank that each local method gives the leading features of {case.name}.",
    )

# %% tags=["setup"]
book.flags("final-thoughts")

# %% [markdown] tags=["documentation", "review"]
# ## What none of them can say
#
# These methods describe the model, even where it is wrong. They do not show what causes what
# ([Cunningham 2021](references.bib#cunningham2021)), what holds for other populations or later times, or
# whether the model’s use is fair.

# %% [markdown] tags=["teaching"]
# ## What none of them can say
#
# **What causes what.** Every figure here describes how a model responds to its inputs. The model learnt
# associations, and a feature can predict well because it is a symptom, a proxy or a coincidence. Changing it
# in the world may change nothing. That question needs an experiment or a causal design
# ([Cunningham 2021](references.bib#cunningham2021)).
#
# **Whether the model is right.** A faithful explanation of a mistaken model is a faithful account of the
# mistake. Another model that predicts equally well may rely on other features
# ([Fisher et al. 2019](references.bib#fisher2019)).
#
# **What happens elsewhere.** The results hold for rows like those in this table. They do not reach other
# populations, later times or values outside the ranges seen.
#
# **Whether its use is fair.** Leaving out a sensitive feature does not keep other features from standing in
# for it. Fairness depends on the decision that the model serves, and on who bears its errors.
