"""The book as a Word file: pandoc converts it, and python-docx gives it its look and its tables' widths."""

from __future__ import annotations

import functools
import io
import re
import subprocess
import tempfile
import zipfile
from collections.abc import Iterable, Sequence
from html import unescape
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import docx
import matplotlib
import numpy as np
import pypandoc
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Cm, Emu, Pt, RGBColor
from PIL import ImageFont

if TYPE_CHECKING:
    from ihml.report.render.single import Cover

MATHS = re.compile(r'<(span|div) class="math" role="img" aria-label="([^"]*)">.*?</svg></\1>', re.S)
INK, MUTED = RGBColor(0x1D, 0x27, 0x33), RGBColor(0x5B, 0x67, 0x75)
FIGURE_WIDTH, FIGURE_HEIGHT = 0.76, Cm(9)  # a share of the text's width, and the most
PADDING = 12  # of a cell, in points
SMALL_TYPE = 7  # points; a table goes below it only to keep its headers whole
# The page's classes that become styles, with the size, colour and shading of each where a template has none.
STYLES = {
    "cover": ("Cover", 12, INK, ""),
    "contents": ("Contents", 11, INK, ""),
    "lede": ("Lede", 12, MUTED, ""),
    "aside": ("Aside", 9, MUTED, ""),
    "tiles": ("Key figure", 10, INK, ""),
    "flagged": ("Finding", 10, INK, "FDF4EA"),
    "gap": ("Finding", 10, INK, "FDF4EA"),
    "algorithm": ("Box", 10, INK, "F5F7F9"),
    "exercise": ("Box", 10, INK, "F5F7F9"),
}


def xml(text: str) -> Any:
    return parse_xml(re.sub(r"^<([\w:]+)", rf"<\1 {nsdecls('w')}", text))


def pandoc(*arguments: str, text: str = "", folder: Path | None = None) -> bytes:
    command = [pypandoc.get_pandoc_path(), *arguments]
    return subprocess.run(command, input=text.encode(), stdout=subprocess.PIPE, cwd=folder, check=True).stdout


def write_docx(html: str, cover: Cover, file: Path) -> None:
    """The pictures are files beside ``file``, since pandoc needs far more memory for embedded ones."""
    with tempfile.TemporaryDirectory() as scratch:
        reference(cover).save(look := f"{scratch}/reference.docx")
        written = pandoc(
            "--from=html",
            "--to=docx",
            f"--reference-doc={look}",
            "--output=-",
            text=styled(html),
            folder=file.parent,
        )
    document, stream = docx.Document(io.BytesIO(written)), io.BytesIO()
    lay_out(document)
    document.core_properties.title = cover.title[:255]
    document.save(stream)
    # Its parts carry the local time at which they were saved.
    with zipfile.ZipFile(stream) as dated, zipfile.ZipFile(file, "w") as archive:
        for name in dated.namelist():
            archive.writestr(zipfile.ZipInfo(name), dated.read(name), zipfile.ZIP_DEFLATED)


def styled(html: str) -> str:
    """The page's markup as pandoc needs it: styles by name, and formulas as TeX."""

    def block(tag: re.Match[str]) -> str:
        style = next((STYLES[name][0] for name in tag[1].split() if name in STYLES), None)
        return f'<div custom-style="{style}"{tag[2]}>' if style else tag[0]

    def tex(maths: re.Match[str]) -> str:
        inline = maths[1] == "span"
        script = f'<script type="math/tex{"" if inline else "; mode=display"}">{unescape(maths[2])}</script>'
        return script if inline else f"<p>{script}</p>"

    html = re.sub(r'<(?:div|nav) class="([^"]*)"([^>]*)>', block, MATHS.sub(tex, html)).replace(
        "</nav>", "</div>"
    )
    html = re.sub(
        r'<p class="(?:admonition-title|of-part)">(.*?)</p>', r"<p><strong>\1</strong></p>", html, flags=re.S
    )
    html = re.sub(r'<span class="label">.*?\]</span></span>', "", html)  # works are cited by author and year
    html = re.sub(r'<p class="title">(.*?)</p>', r'<div custom-style="Title"><p>\1</p></div>', html, count=1)
    html = re.sub(r'<(t[hd]) class="[^"]*text-right"', r'<\1 align="right"', html)
    return re.sub(r'<p class="(?:title|part)">(.*?)</p>', r'<div custom-style="Part"><p>\1</p></div>', html)


def reference(cover: Cover) -> Any:
    """The user's template, or pandoc's own in ihml's look; with the styles that either lacks."""
    look = docx.Document(
        cover.word_template or io.BytesIO(pandoc("--print-default-data-file=reference.docx"))
    )
    if not cover.word_template:
        set_look(look, cover.header)
    for name, size, colour, fill in [*STYLES.values(), ("Part", 20, INK, ""), ("Title", 28, INK, "")]:
        if name in look.styles:
            continue
        style = look.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        style.base_style, style.font.size, style.font.color.rgb = look.styles["Normal"], Pt(size), colour
        if fill:
            properties = style.element.get_or_add_pPr()
            properties.append(
                xml('<w:pBdr><w:left w:val="single" w:sz="18" w:space="6" w:color="D9731A"/></w:pBdr>')
            )
            properties.append(xml(f'<w:shd w:val="clear" w:color="auto" w:fill="{fill}"/>'))
        form = style.paragraph_format
        form.space_before, form.space_after = Pt(0), Pt(3 if name in ("Contents", "Key figure") else 6)
        form.page_break_before = form.keep_with_next = name == "Part"
    return look


def set_look(look: Any, header: str) -> None:
    section = look.sections[0]
    section.page_width, section.page_height = Cm(21), Cm(29.7)
    section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = Cm(2.2)
    section.header_distance = section.footer_distance = Cm(1.1)
    section.different_first_page_header_footer = True
    for edge in (section.first_page_header, section.first_page_footer):
        edge.is_linked_to_previous = False
    font = section.header.paragraphs[0].add_run(header).font
    font.size, font.color.rgb = Pt(8.5), MUTED
    footer = section.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    footer._p.append(xml('<w:fldSimple w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>'))
    sizes = {"normal": 10, "compact": 9, "image caption": 9, "table caption": 9, "title": 28}
    sizes |= {"heading 1": 18, "heading 2": 13, "heading 3": 11}
    for style in (one for one in look.styles if one.type == WD_STYLE_TYPE.PARAGRAPH):
        name, font = style.name.lower(), style.font
        if name in sizes:
            style.element.get_or_add_rPr()._remove_rFonts()
            font.name, font.size, font.italic = "Calibri", Pt(sizes[name]), False
            font.bold, font.color.rgb = (
                name.startswith(("heading", "title")),
                MUTED if "caption" in name else INK,
            )
        if name in ("body text", "first paragraph"):
            style.paragraph_format.space_before, style.paragraph_format.space_after = Pt(4), Pt(4)
    title = look.styles["Title"].paragraph_format
    title.alignment, title.space_before, title.space_after = WD_ALIGN_PARAGRAPH.LEFT, Cm(6), Cm(1)


def lay_out(document: Any) -> None:
    section = document.sections[0]
    width = (
        (section.page_width or Cm(21)) - (section.left_margin or Cm(2.5)) - (section.right_margin or Cm(2.5))
    )
    for picture in document.inline_shapes:
        scale = min(1, FIGURE_WIDTH * width / picture.width, FIGURE_HEIGHT / picture.height)
        picture.width, picture.height = int(scale * picture.width), int(scale * picture.height)
    sizes = [document.styles[name].font.size for name in ("Compact", "Normal") if name in document.styles]
    for table in document.tables:
        fit_table(table, width, next(filter(None, sizes), Pt(11)).pt)
    signing = False
    for paragraph, following in pairwise(document.paragraphs):
        style, form = paragraph.style.name, paragraph.paragraph_format
        signing = paragraph.text.endswith("Sign-off") if style.startswith("Heading") else signing
        is_title = following.style.name == "Finding" and all(run.bold for run in following.runs)
        if signing or style == "Lede" or (style == following.style.name == "Finding" and not is_title):
            form.keep_with_next = form.keep_together = True
        if is_title:
            following.paragraph_format.space_before = Pt(14)
        if style == "Contents" != following.style.name and following.style.name.startswith("Heading"):
            following.paragraph_format.page_break_before = True


@functools.cache
def ruler() -> ImageFont.FreeTypeFont:
    """The wide font that LibreOffice takes where the document's own is missing."""
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans-Bold.ttf"), 100)


def widest(texts: Iterable[str]) -> float:
    """In ems."""
    return max(map(ruler().getlength, texts), default=0) / ruler().size


def column_widths(columns: Sequence[Sequence[str]], width: float, size: float) -> tuple[list[float], float]:
    """The widths, and the size of type that fits them, in points.

    Room goes to the headers' words first, then to numbers, then to the other words, then to whole cells.
    """
    needs = []
    for header, *cells in columns:
        words = " ".join(cells).split()
        numbers = [word for word in words if not re.search(r"[^\W\d]{2}", word)]
        lines = [cell or "to be filled in" for cell in cells]
        needs.append([max(1, widest(header.split())), widest(numbers), widest(words), widest(lines)])
    stages = np.maximum.accumulate(needs, axis=1)
    totals, room = stages.sum(axis=0), width - PADDING * len(columns)
    fitting = min(size, room / totals[0], max(SMALL_TYPE, room / totals[2]))
    fitting = max(1, int(2 * fitting) / 2)  # Word knows half points
    ems = np.array([np.interp(room / fitting, totals, own) for own in stages])
    return list(PADDING + room * ems / ems.sum()), fitting


def fit_table(table: Any, width: int, size: float) -> None:
    rows = [row.cells for row in table.rows]
    columns = [[cell.text for cell in cells] for cells in zip(*rows, strict=True)]
    points, fitting = column_widths(columns, Emu(width).pt, size)
    widths = [Pt(one) for one in points]
    table.autofit = False
    for column, own in zip(table.columns, widths, strict=True):
        column.width = own
    signed = rows[0][-1].text == "Signature"
    for place, (row, cells) in enumerate(zip(table.rows, rows, strict=True)):
        row._tr.get_or_add_trPr().insert(0, xml("<w:cantSplit/>"))
        row.height = Cm(1.2) if signed and place else None
        ink = "D5D9DE" if place else INK
        rule = f'<w:tcBorders><w:bottom w:val="single" w:sz="4" w:color="{ink}"/></w:tcBorders>'
        for cell, own in zip(cells, widths, strict=True):
            cell.width = own
            cell._tc.tcPr.append(xml(rule))
            for paragraph in cell.paragraphs:
                paragraph._p.style = "Compact"  # by its id, since a template may lack it
                paragraph.paragraph_format.keep_with_next = place < (len(rows) - 1 if len(rows) < 8 else 2)
                for run in paragraph.runs if not place else ():
                    run.bold = True
    if fitting < size:
        for run in table._tbl.xpath(".//w:r"):  # those of links too
            run.get_or_add_rPr().sz_val = Pt(fitting)
