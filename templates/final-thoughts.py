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

# %% [markdown]
# Each method asks a slightly different question, so some disagreement is to be expected. What several of
# them find is the safest thing to repeat.
#
# ## The model as a whole

# %%
overall = ihml.agreement(book.rankings())
book.say(overall.summary())
book.figure(
    "agreement",
    overall.plot(),
    overall,
    "The rank that each global method gives the leading features, on "
    f"{book.data_name}.",
)

# %%
for case in book.cases:
    book.heading(case.title)
    results = book.rankings(case)
    local = ihml.agreement(results)
    book.say(local.summary())
    if not any(isinstance(result, ihml.Lime) for result in results.values()):
        book.aside(
            f"LIME is left out: even when tuned, it fits {case.name} too poorly for at "
            "least one model."
        )
    book.figure(
        f"agreement-{case.key}",
        local.plot(),
        local,
        f"The rank that each local method gives the leading features of {case.name}.",
    )

# %% tags=["setup"]
book.flags("final-thoughts")

# %% [markdown]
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
