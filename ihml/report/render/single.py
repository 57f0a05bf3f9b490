"""The book as one file: HTML assembled from the built pages, and from that PDF and Word."""

import re
from collections.abc import Mapping, Sequence
from html import escape, unescape
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import yaml

from ihml.core.errors import IhmlError
from ihml.report.chapters import METHODS
from ihml.report.render.alone import FIGURE, as_document, embedded, with_drawings, with_numbers

# The pages' markup is Sphinx's own, in which users' text has no bare "<", ">" or quotation mark.
ONLY_ON_PAGES = re.compile(r'<a class="headerlink".*?</a>|<div class="formats[^>]*>.*?</div>', re.S)
ONLY_ON_SCREEN = re.compile(r'<details><summary>Code</summary>.*?</details>| <a class="numbers.*?</a>', re.S)
LOOK_UPS = re.compile(
    r'<details><summary>Look up .*?</details>\s*</details>|<a class="look-up"[^>]*>(.*?)</a>', re.S
)
APPENDIX = "Appendix: the methods"
TITLE = re.compile(r"<h1>(.*?)</h1>", re.S)
OPENING_TAG = re.compile(r"<(?!path )[a-z][^>]*>")


class Cover(NamedTuple):
    """What paper says of itself."""

    title: str
    facts: Mapping[str, str]  # such as the version and the model, by their labels
    header: str  # on every later page
    appendix: bool  # whether the methods are one
    word_template: str | None


def write(folder: Path, articles: Mapping[str, str], formats: Sequence[str], cover: Cover) -> None:
    toc = yaml.safe_load((folder / "notebooks" / "_toc.yml").read_bytes())
    parts = {
        part["caption"] or "": [one["file"] for one in part["chapters"]] for part in toc.get("parts", [])
    }
    parts[""] = [toc["root"], *parts.get("", [])]
    parts = dict(sorted(parts.items(), key=lambda part: bool(part[0])))
    pages = {name: article(folder, name, articles[name]) for names in parts.values() for name in names}
    sheets = [folder / "_static" / "pygments.css"]
    on_screen = (
        contents(pages, parts, cover)
        + '<a class="to-contents" href="#contents">Contents</a>'
        + chapters(pages, parts)
    )
    (folder / "report.html").write_bytes(
        as_document(cover.title, with_drawings(with_numbers(on_screen, folder), folder), sheets).encode()
    )

    if cover.appendix:
        parts = {APPENDIX if part == METHODS else part: names for part, names in parts.items()}
    front = ""
    if len(pages) > 1:  # a single chapter has no cover, and keeps the book's title
        pages[toc["root"]] = TITLE.sub(lambda title: f"<h1>{named(title[1], cover)}</h1>", pages[toc["root"]])
        front = title_page(cover) + contents(pages, parts, cover)
    text = ONLY_ON_SCREEN.sub("", LOOK_UPS.sub(r"\1", front + chapters(pages, parts)))
    text = re.sub(
        r"<details><summary>(.*?)</summary>", r'<div class="unfolded"><p><strong>\1</strong></p>', text
    )
    on_paper = text.replace("</details>", "</div>")
    if "pdf" in formats:
        write_pdf(
            as_document(cover.title, with_drawings(on_paper, folder), sheets, scripted=False),
            folder / "report.pdf",
        )
    if "docx" in formats:
        from ihml.report.render.word import write_docx

        pictured = FIGURE.sub(
            lambda image: image[0].replace(f"figures/{image[1]}.svg", f"figures/{image[1]}.png"),
            on_paper,
        )
        write_docx(pictured, cover, folder / "report.docx")


def article(folder: Path, name: str, body: str) -> str:
    """A page's text, with its ids and links made to work beside other pages."""

    def attribute(match: re.Match[str]) -> str:
        key, value = match.groups()
        if key == "id":
            value = f"{name}--{value}"
        elif key == "src" and value.startswith("figures/") and not FIGURE.match(f"<img {match[0]}>"):
            value = embedded(folder / unquote(unescape(value)))
        elif link := re.fullmatch(r"(?:([^:/#]+)\.html)?(?:#(.*))?", value):
            value = f"#{link[1] or name}" + (f"--{link[2]}" if link[2] else "")
        return f' {key}="{value}"'

    text = ONLY_ON_PAGES.sub("", body)
    text = re.sub(r'<a class="reference internal image-reference"[^>]*>(.*?)</a>', r"\1", text, flags=re.S)
    return OPENING_TAG.sub(lambda tag: re.sub(r' (id|href|src)="([^"]*)"', attribute, tag[0]), text)


def chapters(pages: Mapping[str, str], parts: Mapping[str, Sequence[str]]) -> str:
    return "\n".join(
        f'<p class="part">{part}</p>' * (part == APPENDIX)
        + "\n".join(f'<div class="chapter" id="{name}">{pages[name]}</div>' for name in names)
        for part, names in parts.items()
    )


def named(title: str, cover: Cover) -> str:
    return "Summary" if unescape(title) == cover.title else title


def contents(pages: Mapping[str, str], parts: Mapping[str, Sequence[str]], cover: Cover) -> str:
    def entry(name: str) -> str:
        return f'<p><a href="#{name}">{named(TITLE.findall(pages[name])[0], cover)}</a></p>'

    entries = (
        f'<p class="of-part">{part}</p>' * bool(part) + "".join(map(entry, names))
        for part, names in parts.items()
    )
    listing = '<p class="title">Contents</p>' + "".join(entries)
    return f'<nav class="contents" id="contents" aria-label="Contents">{listing}</nav>'


def title_page(cover: Cover) -> str:
    facts = "".join(
        f"<p><strong>{escape(label)}</strong> {escape(fact)}</p>" for label, fact in cover.facts.items()
    )
    title = f'<p class="title">{escape(cover.title)}</p>'
    return f'<div class="cover" data-header="{escape(cover.header)}">{title}{facts}</div>'


def write_pdf(html: str, file: Path) -> None:
    try:
        import weasyprint
    except OSError:
        raise IhmlError(
            "A PDF needs the Pango library. Install it, as WeasyPrint's manual describes."
        ) from None
    only_embedded = weasyprint.URLFetcher(allowed_protocols=["data"])
    weasyprint.HTML(string=html, url_fetcher=only_embedded).write_pdf(file)
