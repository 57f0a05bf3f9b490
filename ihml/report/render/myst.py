"""MyST Markdown in which users' text stays text."""

import json
import re
from collections.abc import Sequence

from markdown_it import MarkdownIt

ASCII_PUNCTUATION = re.compile(r"([!-/:-@\[-`{-~])")
# White space, control characters, and the marks that would reverse the text after them.
BLANKS = re.compile(r"[\s\x00-\x1f\x7f\u202a-\u202e\u2066-\u2069]+")


class Markup(str):
    """MyST that ihml wrote itself, and that `escape` therefore lets through."""


def one_line(text: object) -> str:
    return BLANKS.sub(" ", str(text)).strip()


def escape(text: object) -> Markup:
    """Any text as one line that shows as it was typed."""
    return text if isinstance(text, Markup) else Markup(ASCII_PUNCTUATION.sub(r"\\\1", one_line(text)))


def fill(markup: str, *values: object) -> Markup:
    """Trusted ``markup`` with each ``%s`` replaced by a value, as text."""
    return Markup(markup % tuple(map(escape, values)) if values else markup)


def directive(kind: str, argument: str, body: str, **options: str) -> Markup:
    """A block around ``body``. Colon fences, because their argument may hold a backtick."""
    fence = ":" * max([3, *(len(inner) + 1 for inner in re.findall(":{3,}", body))])
    settings = [
        f":{key.rstrip('_')}: {json.dumps(one_line(value), ensure_ascii=False)}"
        for key, value in options.items()
    ]
    return Markup("\n".join([f"{fence}{{{kind}}} {argument}".rstrip(), *settings, "", body, fence]))


def authored(markdown: str) -> Markup:
    """An author's own Markdown: lists, emphasis, tables and links, but no HTML, image or directive."""
    parser = MarkdownIt("js-default").disable("image")
    tokens = parser.parse(markdown)
    for token in tokens:
        if token.type.startswith("heading"):
            token.tag = "h3"  # below the section that holds the text
    return directive("raw", "html", parser.renderer.render(tokens, parser.options, {}))


def grid(header: Sequence[object], rows: Sequence[Sequence[object]], right: Sequence[bool]) -> Markup:
    """A table; ``right`` says which columns hold numbers."""
    rule = [Markup("--:" if flush else ":--") for flush in right]
    return Markup("\n".join("| " + " | ".join(map(escape, row)) + " |" for row in [header, rule, *rows]))
