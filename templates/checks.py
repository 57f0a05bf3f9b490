# %% [markdown]
# # Checks

# %% [markdown] tags=["lede"]
# What was checked, and with what result?

# %% tags=["parameters"]
config = "../report.yml"
model = None
data = None
target = None
settings = {}

# %% tags=["setup"]
import pandas as pd

import ihml
from ihml.text import Markup

book = ihml.open_book(config, model=model, data=data, target=target, settings=settings)

# %% tags=["setup"]
checks, names = book.findings.table, [ex.name for ex in book.explainers]
marks = {
    "passed": "Passed",
    "flagged": Markup("**Flagged**"),
    "note": "Note",
    "not run": Markup("*Not run*"),
    "too few": Markup("*Too few rows*"),
}
is_note = checks["number"].between(4, 8) & (checks["status"] == "flagged")
shown = checks["status"].mask(book.findings.too_few, "too few").mask(is_note, "note")
cells = []
for _, lines in checks.assign(shown=shown).groupby("number"):
    first = next(lines.itertuples())
    title = book.evidence(first.check, first.title)
    cells.append([first.number, title, *map(marks.get, lines["shown"]), first.evidence])
header = ["No.", "Looks for", *(names if names[1:] else ["Result"]), "Evidence"]
book.export("checks", checks)
book.table(
    "checks",
    pd.DataFrame(cells, columns=header, dtype=object),
    f"Every check, with the evidence for {names[0]}. Checks 4 to 8 are about the "
    "explanations, so what they flag is a note and no fault of the model.",
    style="checks",
    save=False,
)

# %% tags=["setup"]
with book.fold("When each check is flagged"):
    book.table(
        "limits",
        book.findings.limits,
        "The limit of each check. “Beyond chance” means that the estimate clearly "
        "differs from no fault; its interval may still hold the limit.",
        {"number": "No.", "title": "Looks for", "limit": "Flagged when"},
        save=False,
    )
