# %% [markdown]
# # Decisions

# %% [markdown] tags=["lede"]
# What does each cut-off select, catch and cost?

# %% tags=["parameters"]
config = "../report.yml"
model = None
data = None
target = None
settings = {}

# %%
import ihml

book = ihml.open_book(config, model=model, data=data, target=target, settings=settings)
decision = book.settings.decision

# %% tags=["setup"]
if not book.decides:
    book.end_chapter(
        "A cut-off can be judged only for a model of two classes, with a target."
    )

# %% [markdown]
# A row is *selected* if its probability reaches the *cut-off*. A lower cut-off catches more of the class, and
# selects more rows wrongly.

# %% tags=["setup"]
if decision.labels:
    book.say(
        "The decision is “{1}” for a selected row, and “{0}” for any other.".format(
            *decision.labels
        )
    )
if decision.threshold is None and book.ex.threshold == 0.5:
    book.say("The author named no cut-off, so this book uses 50%.")
if costs := decision.costs:
    book.say(
        "The author puts the cost of a row that is wrongly selected at "
        f"{costs.false_positive:g}, and that of a missed one at "
        f"{costs.false_negative:g}. If the probabilities are right, these costs "
        "imply a cut-off of "
        f"{100 * costs.false_positive / (costs.false_positive + costs.false_negative):.4g}%."
    )

# %%
cutoffs = ihml.cutoffs(
    book.sample.explainers, costs=decision.costs and decision.costs.options
)
book.say(cutoffs.summary())
if decision.costs:
    book.export("cutoff-choices", cutoffs.choices)
    book.table(
        "cutoff-choices",
        cutoffs.worded_choices(),
        f"Three cut-offs of {book.ex.name}, in rows of {book.sample.name}. A saving "
        "is per row, against the cut-off in use. Its 95% interval is widened, since "
        "the cheapest was sought on these same rows.",
        save=False,
    )
book.figure(
    "cutoffs",
    cutoffs.plot(),
    cutoffs,
    f"What each cut-off does on {book.sample.name}. The book’s own is marked.",
)
book.table(
    "cutoffs",
    cutoffs.worded(),
    f"Some cut-offs of {book.ex.name}. Precision is the share of the selected rows "
    "that are in the class, recall the share of the class that is selected, and the "
    "false positive rate the share of the other rows that are selected.",
    save=False,
)

# %% [markdown]
# ## How far to trust it
#
# A cut-off that is chosen on these rows looks a little better here than it will on new ones.
