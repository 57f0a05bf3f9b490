# %% [markdown]
# # What else changed?

# %% [markdown] tags=["lede"]
# The training data, the settings, the libraries and the findings.

# %% tags=["parameters"]
config = "../report.yml"
model = None
data = None
target = None
settings = {}

# %%
import ihml
from ihml.text import listed

book = ihml.open_book(config, model=model, data=data, target=target, settings=settings)
versions = book.versions
old, new = versions.old, versions.new

# %% [markdown]
# ## The model and its settings

# %%
if len(versions.differences):
    headers = {"what": "What", "old": "Old", "new": "New"}
    book.table(
        "differences",
        versions.differences,
        "What differs between the two.",
        headers,
        most=None,
    )
else:
    book.say(
        "The kind of model, its settings, the cut-off and the size of the training "
        "table are the same."
    )
if not (book.settings.libraries and book.settings.previous.libraries):
    book.aside(
        "Versions of libraries are compared only if each side’s settings state them, "
        "or lie in a report’s folder."
    )

# %% [markdown]
# ## The training data

# %%
book.export("training-drift", versions.drift)
if len(drifted := versions.drift.query("drifted")):
    book.say(
        "The training tables differ clearly in "
        f"{listed(map(new.labels.name, drifted['feature']))}."
    )
    book.table(
        "training-drift",
        drifted[:15],
        "How far each has shifted: under 0.1 is slight, and over 0.25 large.",
        {"feature": "Feature", "psi": "Stability index"},
        save=False,
    )
else:
    book.say(
        "No feature that both models use differs clearly between their training tables."
    )

# %% [markdown]
# ## Findings

# %%
if len(versions.findings):
    book.table(
        "findings",
        versions.findings,
        f"The checks that are flagged for either model on {new.labels.table}, with "
        "the evidence for the new one.",
        {
            "number": "No.",
            "title": "Looks for",
            "change": "Flag",
            "evidence": "Evidence",
        },
        style="checks",
    )
else:
    book.say("No check is flagged for either model.")
