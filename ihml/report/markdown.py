"""Markdown in which users' text stays text."""

import re
from collections.abc import Sequence

from markdown_it import MarkdownIt

from ihml.core.wording import Markup, listed, one_line

PARSER = MarkdownIt("js-default")
ASCII_PUNCTUATION = re.compile(r"([!-/:-@\[-`{-~])")


def escape(text: object) -> Markup:
    """Any text as one line that shows as it was typed."""
    return text if isinstance(text, Markup) else Markup(ASCII_PUNCTUATION.sub(r"\\\1", one_line(text)))


def fill(markup: str, *values: object) -> Markup:
    """Trusted ``markup`` with each ``%s`` replaced by a value, as text."""
    return Markup(markup % tuple(map(escape, values)) if values else markup)


def grid(header: Sequence[str], rows: Sequence[Sequence[str]], right: Sequence[bool]) -> Markup:
    """A table of cells that are markup already; ``right`` says which columns hold numbers."""
    rule = ["--:" if flush else ":--" for flush in right]
    return Markup("\n".join("| " + " | ".join(row) + " |" for row in [header, rule, *rows]))


def authored(markdown: str) -> str:
    """An author's own Markdown as HTML: formatting and links, but no HTML, image or directive."""
    parser = MarkdownIt("js-default").disable("image")
    tokens = parser.parse(markdown)
    for token in tokens:
        if token.type.startswith("heading"):
            token.tag = "h3"  # below the section that holds the text
    return parser.renderer.render(tokens, parser.options, {})


def code_block(source: str, language: str) -> Markup:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", source))])
    return Markup(f"{fence}{language}\n{source}\n{fence}")


def led(paragraphs: Sequence[tuple[str, str]]) -> Markup:
    """Each paragraph once, behind the names in bold of those that it is about."""
    names: dict[str, list[str]] = {}
    for name, said in paragraphs:
        names.setdefault(said, []).append(name)
    return Markup(
        "\n\n".join(
            fill("**%s**: %s", listed(own), said) if any(own) else escape(said) for said, own in names.items()
        )
    )


def as_typed(markdown: str) -> str:
    """The text that a line of Markdown shows, without its pictures."""
    (line,) = PARSER.parseInline(markdown)
    return "".join(token.content for token in line.children or () if token.type in ("text", "code_inline"))
