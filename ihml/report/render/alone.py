"""A page that needs no other file: its frame, and blocks as HTML without Jupyter Book."""

import base64
import functools
import io
import re
from collections import Counter
from collections.abc import Sequence
from html import escape
from pathlib import Path

from ihml.report.blocks import Block, Box, Figure, Fold, Statement, Table, Text
from ihml.report.markdown import PARSER, authored
from ihml.report.render.plain import as_markdown, folded
from ihml.report.resources import BOOK, FONTS

MARK = '<meta name="generator" content="ihml">'
FIGURE = re.compile(r'<img\b[^>]* src="figures/([\w-]+)\.svg"[^>]*>')
NARROW = 400  # points; such a figure is not stretched to the width of the text
OWN_ID = re.compile(r' id="|href="#|url\(#')  # which other figures of the page may have too


def embedded(file: Path) -> str:
    kind = {".svg": "image/svg+xml", ".csv": "text/csv"}.get(file.suffix, f"image/{file.suffix[1:]}")
    return f"data:{kind};base64,{base64.b64encode(file.read_bytes()).decode()}"


@functools.cache
def embedded_font(name: str) -> str:
    """As WOFF, which is half the size."""
    from fontTools.ttLib import TTFont

    with TTFont(FONTS / name, recalcTimestamp=False) as font:
        font.flavor = "woff"
        font.save(stream := io.BytesIO())
    return f"data:font/woff;base64,{base64.b64encode(stream.getvalue()).decode()}"


def with_drawings(html: str, folder: Path) -> str:
    """Each figure's SVG in place of its image, so that it gets the page's fonts and the browser's scripts."""

    def drawing(image: re.Match[str]) -> str:
        label, name = "".join(re.findall(' alt="([^"]*)"', image[0])), image[1]
        svg = (folder / "figures" / f"{name}.svg").read_text(encoding="utf-8")
        svg = re.sub(r"<[^>]*(?: id=|#)[^>]*>", lambda tag: OWN_ID.sub(rf"\g<0>{name}-", tag[0]), svg)
        svg = re.sub(r' (width|height)="[^"]*"', "", svg, count=2)
        svg = f'<svg role="img" aria-label="{label}" ' + svg.removeprefix("<svg ")
        style = "drawing whole" if ends_in_amounts(svg) else "drawing"
        if drawn_width(svg) < NARROW:
            style += " narrow"
        return f'<div class="{style}">{svg}</div>'

    return FIGURE.sub(drawing, html)


def drawn_width(svg: str) -> float:
    return float(re.findall(r'viewBox="\S+ \S+ (\S+)', svg)[0])


def ends_in_amounts(svg: str) -> bool:
    """Whether a column of labels stands at the right edge, as in a waterfall, to be read with the names."""
    ends = Counter(re.findall(r'<text [^>]*text-anchor: end[^>]* x="([\d.]+)"', svg))
    return any(float(end) > 0.95 * drawn_width(svg) and labels > 1 for end, labels in ends.items())


def with_numbers(html: str, folder: Path) -> str:
    """Each link to a CSV file of the book carries that file."""

    def carried(link: re.Match[str]) -> str:
        file = folder / link[2]
        return f'{link[1]} download="{file.name}" href="{embedded(file)}"' if file.exists() else link[0]

    return re.sub(r'(<a\b[^>]*) href="(tables/[\w-]+\.csv)"', carried, html)


def as_document(title: str, body: str, sheets: Sequence[Path] = (), scripted: bool = True) -> str:
    sheets = [*sheets, BOOK / "style.css", Path(__file__).with_name("single.css")]
    css = "\n".join(sheet.read_text(encoding="utf-8") for sheet in sheets)
    css = re.sub(r'url\("(.*?)"\)', lambda url: f'url("{embedded_font(url[1])}")', css)
    script = f"<script>{(BOOK / 'page.js').read_text(encoding='utf-8')}</script>" * scripted
    return (
        f'<!DOCTYPE html>\n<html lang="en" data-theme="light"><head><meta charset="utf-8">{MARK}\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(title)}</title>\n<style>{css}</style>{script}</head>\n"
        f'<body><main class="bd-article">{body}</main></body></html>\n'
    )


def as_html(blocks: Sequence[Block], folder: Path) -> str:
    """In the markup of the book's pages, so that one style sheet serves both."""
    numbers = Counter[str]()

    def caption(block: Figure | Table) -> str:
        numbers[block.kind] += 1
        number = f"{block.kind.title()} {numbers[block.kind]}"
        file = folder / "tables" / f"{block.name}.csv"
        link = f'<a class="numbers" download="{file.name}" href="{embedded(file)}">Numbers</a>'
        return f'<span class="caption-number">{number} </span>{escape(block.caption)} {link}'

    def cells(tag: str, line: Sequence[str], right: Sequence[bool]) -> str:
        sides = ("right" if flush else "left" for flush in right)
        texts = zip(map(PARSER.renderInline, line), sides, strict=True)
        return (
            "<tr>" + "".join(f'<{tag} class="text-{side}">{text}</{tag}>' for text, side in texts) + "</tr>"
        )

    def render(block: Block) -> str:
        match block:
            case Text():
                return f'<div class="{block.style}">{PARSER.render(block.markdown)}</div>'
            case Statement():
                return authored(block.text)
            case Figure():
                picture = f'<img alt="{escape(block.caption)}" src="figures/{block.name}.svg">'
                return f"<figure>{picture}<figcaption><p>{caption(block)}</p></figcaption></figure>"
            case Table():
                head = cells("th", block.header, block.flush_right)
                body = "".join(cells("td", line, block.flush_right) for line in block.lines)
                table = f"<caption>{caption(block)}</caption><thead>{head}</thead><tbody>{body}</tbody>"
                table = f'<table class="{block.style}">{table}</table>'
                return f'<div class="pst-scrollable-table-container">{table}</div>'
            case Box():
                title = f'<p class="admonition-title">{escape(block.title)}</p>'
                return f'<div class="admonition {block.style}">{title}{PARSER.render(block.markdown)}</div>'
            case Fold():
                return folded(block.title, map(render, block.blocks))
        return PARSER.render(as_markdown(block))

    return with_drawings("\n".join(map(render, blocks)), folder)
