# %% [markdown]
# # Who is affected?

# %% [markdown] tags=["lede"]
# Whose decision or prediction changes, and how did those rows turn out?

# %% tags=["parameters"]
config = "../report.yml"
model = None
data = None
target = None
settings = {}

# %%
import ihml
from ihml.text import percent

book = ihml.open_book(config, model=model, data=data, target=target, settings=settings)
versions = book.versions
old, new = versions.old, versions.new
changes, labels = versions.changes, book.settings.decision.labels

# %% tags=["optional"]
if new.classes:
    book.heading("Decisions")
    book.say(changes.note("decisions", labels))
    label = new.subject.output
    table = changes.decisions.query("output == @label")
    book.export("decisions", changes.decisions)
    for side in ("old", "new"):
        table[side] = [new.subject.decision(one).strip("“”") for one in table[side]]
    table["rows"] = table["rows"].map("{:,}".format)
    table["actual"] = table["actual"].map(percent, na_action="ignore").fillna("–")
    book.table(
        "decisions",
        table,
        f"The rows of {new.labels.table} by each model’s decision, at its own cut-off.",
        {
            "old": "Old",
            "new": "New",
            "rows": "Rows",
            "actual": f"Share that {new.subject.is_in_class}",
        },
        most=None,
        save=False,
    )

# %% tags=["optional"]
if len(flips := changes.flips):
    book.say(changes.note("flips", labels))
    book.export("flips", flips)
    flips = flips.groupby(["old", "new"], sort=False).head(3)
    for side in ("old", "new"):
        flips[side] = [new.subject.decision(one).strip("“”") for one in flips[side]]
    for share in ("share", "share_of_all"):
        flips[share] = flips[share].map(percent)
    book.table(
        "flips",
        flips,
        "Whose decision changes: the quartiles or levels that are most over-represented "
        "in each change. They overlap, and need not be its cause.",
        {
            "old": "Old",
            "new": "New",
            "segment": "Segment",
            "share": "Share of the change",
            "share_of_all": "Share of all rows",
        },
        save=False,
    )

# %% [markdown]
# ## Predictions

# %%
book.say(changes.note("scores"))
book.figure(
    "shift",
    changes.plot(kind="scores"),
    changes.distribution,
    f"How far the rows of {new.labels.table} move. The outer bars take in all that "
    "move further.",
)

# %% tags=["optional"]
if note := changes.note("segments"):
    book.heading("Segments")
    book.say(note)
    segments = changes.segments[: len(changes.segments) // len(new.outputs)]
    book.export("segments", changes.segments)
    book.table(
        "segments",
        segments[:6].assign(rows=lambda lines: lines["rows"].map("{:,}".format)),
        f"The mean {new.subject.quantity} in the segments that moved furthest from "
        "the general change: one quartile or level of a feature each.",
        {"segment": "Segment", "rows": "Rows", "old": "Old", "new": "New"},
        unit=new.subject.unit,
        save=False,
    )
