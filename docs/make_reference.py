"""Write reference.md from the docstrings: python docs/make_reference.py"""

import inspect
import re
from functools import cached_property
from pathlib import Path

from numpydoc.docscrape import NumpyDocString

import ihml
import ihml.text

PAGE = Path(__file__).with_name("reference.md")
OPENING = """# Reference

Every public name of `ihml`, as `help()` shows it. `python docs/make_reference.py` writes this page from the
docstrings. See also [the library by example](library.md) and the [glossary](glossary.md)."""
# By the start of a name's module. The first match counts.
TOPICS = {
    "Models and data": ("ihml.explainer", "ihml.inputs"),
    "Importance": ("ihml.methods.importance",),
    "Effects": ("ihml.methods.effects",),
    "Interactions": ("ihml.methods.interactions",),
    "Single predictions": ("ihml.methods.local",),
    "Inside the model": ("ihml.methods.structure",),
    "Features and cases": ("ihml.diagnostics.features", "ihml.diagnostics.cases"),
    "Books and chapters": (
        "ihml.report",
        "ihml.plots",
        "ihml.diagnostics.choices",
        "ihml.diagnostics.example",
    ),
    "Scores and checks": ("ihml.diagnostics",),
    "Results": ("ihml.results",),
    "Wording": ("ihml.core.wording",),
    "Errors": ("ihml.core.errors",),
}
# What ihml's methods call, and users do not.
PLUMBING = {
    "Explainer": {"cases", "output", "require_target", "subjects", "whole_subject"},
    "Result": {"part_names"},
}
PUBLIC = {name: getattr(ihml, name) for name in ihml.__all__ if name != "text"} | {
    f"text.{name}": getattr(ihml.text, name) for name in ihml.text.__all__
}


def members(owner):
    """A class's public methods and properties, without those that it inherits from `Result`."""
    found = {}
    for base in reversed(owner.__mro__):
        if base.__module__.startswith("ihml.") and (base is owner or base is not ihml.Result):
            found |= {
                name: member
                for name, member in vars(base).items()
                if name[0] != "_" and (inspect.isfunction(member) or is_property(member))
            }
    return found


def is_property(member):
    return isinstance(member, property | cached_property)


def is_called_by_users(thing):
    return not inspect.isclass(thing) or thing is ihml.Explainer


def anchor(name):
    """As GitHub makes it, which numbers a class that follows the function of the same name."""
    return name.lower().replace(".", "") + "-1" * (name != name.lower() and name.lower() in PUBLIC)


def prose(lines):
    """The little reStructuredText that the docstrings use, as Markdown."""

    def code(match):
        if match["math"]:
            return f"${match['text']}$"
        linked = match["ticks"] == "`" and match["text"] in PUBLIC
        return f"[`{match['text']}`](#{anchor(match['text'])})" if linked else f"`{match['text']}`"

    text = "\n".join(lines).strip()
    text = re.sub(r"\.\. math::(.*(?:\n +.+)*)", lambda m: f"$${' '.join(m[1].split())}$$", text)
    text = re.sub(r"^\.\. \[\d+\]", "-", text, flags=re.M)
    return re.sub(r"(?P<math>:math:)?(?P<ticks>``?)(?P<text>[^`]+)(?P=ticks)", code, text)


def one_line(lines):
    return " ".join(prose(lines).split())


def call(name, thing):
    signature = inspect.signature(thing)
    bare = [one.replace(annotation=one.empty) for one in signature.parameters.values() if one.name != "self"]
    return f"`{name}{inspect.Signature(bare)}`"


def described(doc):
    """The paragraphs of one docstring."""
    yield prose([*doc["Summary"], "", *doc["Extended Summary"]])
    for section, header in (("Parameters", "parameter"), ("Attributes", "attribute")):
        if doc[section]:
            lines = [(f"`{one.name}`", one.type, one_line(one.desc)) for one in doc[section]]
            yield "\n".join(
                "| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |"
                for line in [(header, "type", "meaning"), ["---"] * 3, *lines]
            )
    for one in doc["Returns"]:
        yield f"**Returns** {prose([f'`{one.type}`'])}. {one_line(one.desc)}"
    yield prose(doc["Notes"])
    yield prose(doc["References"])
    if doc["Examples"]:
        yield "\n".join(["```pycon", *doc["Examples"], "```"])


def entry(name, thing):
    doc = NumpyDocString(inspect.getdoc(thing))
    yield f"### {name}"
    if is_called_by_users(thing):
        yield call(f"ihml.{name}", thing)
    yield from described(doc)
    told = PLUMBING.get(name, set()) | {one.name for one in doc["Attributes"]}
    own = members(thing) if inspect.isclass(thing) else {}
    docs = {key: NumpyDocString(inspect.getdoc(own[key])) for key in own if key not in told}
    yield "\n".join(
        f"- `.{key}`: {one_line([*one['Summary'], *one['Extended Summary']])}"
        for key, one in docs.items()
        if is_property(own[key])
    )
    for key, one in docs.items():
        if not is_property(own[key]):
            yield f"#### {call(f'{name}.{key}', own[key])}"
            yield from described(one)


def reference():
    topics = {topic: [] for topic in TOPICS}
    for name in sorted(PUBLIC, key=lambda name: (name != "Result", name)):
        module = PUBLIC[name].__module__
        topics[next(topic for topic in TOPICS if module.startswith(TOPICS[topic]))].append(name)
    index = [
        f"| {topic} | {', '.join(prose([f'`{name}`']) for name in names)} |"
        for topic, names in topics.items()
    ]
    paragraphs = [OPENING, "\n".join(["| topic | names |", "| --- | --- |", *index])]
    for topic, names in topics.items():
        paragraphs += [f"## {topic}", *(text for name in names for text in entry(name, PUBLIC[name]))]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
