# %% [markdown]
# # Statements

# %% [markdown] tags=["lede"]
# What does the author say that the numbers cannot?

# %% tags=["parameters"]
config = "../report.yml"
model = None
data = None
target = None
settings = {}

# %% tags=["setup"]
import pandas as pd

import ihml
from ihml.text import listed

book = ihml.open_book(config, model=model, data=data, target=target, settings=settings)

# %% [markdown]
# These are the author’s own words. Nothing in them was computed or checked.

# %% tags=["setup"]
titles = {
    "purpose": "Purpose",
    "out_of_scope": "Uses that are out of scope",
    "data_origin": "Origin of the data",
    "limits": "Known limits",
    "monitoring": "Monitoring",
    "owner": "Owner",
}
missing = book.settings.statements.missing
if missing and book.settings.audience == "review":
    book.box("gap", "Not supplied", "The author has not stated %s.", listed(missing))
for key, title in titles.items():
    if statement := getattr(book.settings.statements, key):
        book.heading(title)
        book.quote(statement)
for title, statement in book.settings.statements.sections.items():
    book.heading(title)
    book.quote(statement)

# %% tags=["review", "setup"]
book.heading("Sign-off")
document, signed = book.settings.document, f"“{book.settings.heading}”"
if document.version:
    signed += f", version {document.version}"
if document.date:
    signed += f", of {document.date}"
files = {one["model"]: one for one in book.provenance()["inputs"]}
models = [
    f"{ex.name} ({file['name']}, SHA-256 {file['sha256']})"
    if (file := files.get(ex.name))
    else ex.name
    for ex in book.explainers
]
book.write(
    "What is signed: %s, as a review of %s. The book is evidence for that review. It "
    "does not certify a model, and claims compliance with no law, regulation or "
    "standard.",
    signed,
    listed(models, 20),
)
blanks = dict.fromkeys(["Name", "Decision", "Date", "Signature"], "")
table = pd.DataFrame({"Role": ["Author", "Reviewer", "Approver"], **blanks})
book.table("sign-off", table, "Sign-off.", style="sign-off", save=False)
