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

book = ihml.open_book(config, model=model, data=data, target=target, settings=settings)

# %% [markdown]
# The text in this chapter was supplied by the model’s author. Nothing in it was computed or checked.

# %% tags=["setup"]
sections = {
    "purpose": ("Purpose", "what the model is for"),
    "out_of_scope": (
        "Uses that are out of scope",
        "what the model must not be used for",
    ),
    "data_origin": ("Origin of the data", "where the data came from"),
    "limits": ("Known limits", "where the model is known to be weak"),
    "monitoring": ("Monitoring", "how the model will be watched in use"),
    "owner": ("Owner", "who answers for the model"),
}
for key, (title, topic) in sections.items():
    if statement := getattr(book.settings.statements, key):
        book.heading(title)
        book.quote(statement)
    elif book.settings.audience == "review":
        book.heading(title)
        book.box("gap", "Not supplied", "The author has not stated %s.", topic)
for title, statement in book.settings.statements.sections.items():
    book.heading(title)
    book.quote(statement)

# %% tags=["review", "setup"]
book.heading("Sign-off")
document = book.settings.document
file = next(
    (one for one in book.provenance()["inputs"] if one["model"] == book.ex.name), None
)
book.write(
    "What is signed: %s%s, as a review of the model %s%s. The book is evidence for "
    "that review. It does not certify the model, and claims compliance with no law, "
    "regulation or standard.",
    f"“{book.settings.heading}”",
    f", version {document.version}" * bool(document.version)
    + f", of {document.date}" * bool(document.date),
    book.ex.name,
    f", in {file['name']}, whose SHA-256 is {file['sha256']}" if file else "",
)
blanks = dict.fromkeys(["Name", "Decision", "Date", "Signature"], "")
table = pd.DataFrame({"Role": ["Author", "Reviewer", "Approver"], **blanks})
book.table("sign-off", table, "Sign-off.", style="sign-off", save=False)
