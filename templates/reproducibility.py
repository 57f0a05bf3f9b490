# %% [markdown]
# # Reproducibility

# %% [markdown] tags=["lede"]
# What was this book made from, and which of its numbers are exact?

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
# ## Inputs
#
# The same inputs, settings and library versions rebuild this book to the same bytes, as `ihml verify` checks.

# %% tags=["setup"]
made = book.provenance()
lines = [
    [
        one["role"].capitalize() + (f": {one['model']}" if one["model"] else ""),
        one["name"],
        one["sha256"][:16],
    ]
    for one in made["inputs"]
]
caption = "The inputs. Their hashes are given in full in manifest.json."
book.table(
    "inputs",
    pd.DataFrame(lines, columns=["Input", "Name", "SHA-256"]),
    caption,
    save=False,
)

# %% [markdown]
# ## How the numbers were computed

# %% tags=["setup"]
for ex in [book.versions.old, book.ex] if book.versions else book.explainers:
    book.write(
        "**%s** is served by the %s engine. %s",
        ex.name,
        ex.engine.name,
        ex.engine.reason,
    )
lines = []
for sizes in map(dict, made["samples"].values()):
    line = [
        sizes.pop("method"),
        "Exact" if sizes.pop("exact") else "Approximate",
        f"{sizes.pop('rows'):,}",
    ]
    lines.append([*line, "; ".join(f"{size:,} {name}" for name, size in sizes.items())])
if lines:
    table = pd.DataFrame(
        lines, columns=["Method", "Result", "Rows", "Other sample sizes"]
    ).drop_duplicates()
    caption = f"Every sample size. All random draws come from the seed {book.ex.seed}."
    book.table("samples", table, caption, save=False)

# %% [markdown]
# ## Settings and versions

# %% tags=["setup"]
# Files are listed above, and statements have a chapter. The others change no number.
unlisted = {
    "version",
    "models",
    "predict",
    "statements",
    "chapters",
    "templates",
    "display",
    "formats",
    "previous",
    "document",
    "libraries",
}
unlisted |= {"prepare", "n_jobs", "scheduler", "keep_inputs", "fail_on", "teaching"}
exclude = dict.fromkeys(unlisted, True) | {"data": {"train", "test", "codes"}}
changed = pd.json_normalize(
    book.settings.model_dump(exclude_defaults=True, exclude=exclude)
).to_dict("list")


def worded(value):
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        return " ".join(
            f"where {book.in_words(one)}" if key == "query" else f"{key} {worded(one)}"
            for key, one in value.items()
            if one is not None
        )
    if isinstance(value, list | tuple):
        nested = any(isinstance(one, list | tuple) for one in value)
        return ("; " if nested else ", ").join(map(worded, value))
    return (
        "open"
        if value is None
        else f"{value:g}"
        if isinstance(value, float)
        else str(value)
    )


queries = ("explain.subset", "review.adverse.background")
lines = [
    [key, book.in_words(one) if key in queries else worded(one)]
    for key, (one,) in changed.items()
    if not key.startswith("review.responses")  # they stand with their flags
]
if lines:
    caption = "The settings that differ from the defaults. They are all in report.yml."
    book.table(
        "settings",
        pd.DataFrame(lines, columns=["Setting", "Value"]),
        caption,
        save=False,
    )
book.say(
    "Built with "
    f"{listed((f'{name} {version}' for name, version in made['versions'].items()), 20)}."
)
