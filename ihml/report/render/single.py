"""The book as one file: HTML assembled from the built pages, and from that PDF and Word."""

import io
import re
import subprocess
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from functools import partial
from html import unescape
from pathlib import Path
from urllib.parse import unquote

import yaml

from ihml.core.errors import IhmlError
from ihml.report.render.alone import as_document, embedded

# The pages' markup is Sphinx's own, in which users' text has no bare "<", ">" or quotation mark.
HEADER_LINK = re.compile(r'<a class="headerlink".*?</a>')
OPENING_TAG = re.compile(r"<(?!path )[a-z][^>]*>")
MATHS = re.compile(r'<(span|div) class="math" role="img" aria-label="([^"]*)">.*?</svg></\1>', re.S)


def write(folder: Path, articles: Mapping[str, str], formats: Sequence[str]) -> None:
    config, toc = (
        yaml.safe_load((folder / "notebooks" / n).read_bytes()) for n in ("_config.yml", "_toc.yml")
    )
    parts = {part["caption"]: [one["file"] for one in part["chapters"]] for part in toc.get("parts", [])}
    names = [toc["root"], *(name for part in parts.values() for name in part)]
    pages = {name: article(folder, name, articles[name]) for name in names}
    first, *others = (f'<div class="chapter" id="{name}">{body}</div>' for name, body in pages.items())
    body = "\n".join([first, contents(pages, parts), *others])
    document = partial(as_document, config["title"], sheets=[folder / "_static" / "pygments.css"])
    (folder / "report.html").write_bytes(document(body).encode())
    on_paper = re.sub(r"<details><summary>Code</summary>.*?</details>", "", body, flags=re.S)
    on_paper = on_paper.replace("<details>", "<details open>")
    if "pdf" in formats:
        write_pdf(document(on_paper), folder / "report.pdf")
    if "docx" in formats:
        write_docx(MATHS.sub(tex_script, on_paper), config["title"], folder / "report.docx")


def article(folder: Path, name: str, body: str) -> str:
    """A page's text, with its images inside it and its ids and links made to work beside other pages."""

    def attribute(match: re.Match[str]) -> str:
        key, value = match.groups()
        if key == "id":
            value = f"{name}--{value}"
        elif key == "src" and value.startswith("figures/"):
            value = embedded(folder / unquote(unescape(value)))
        elif link := re.fullmatch(r"(?:([^:/#]+)\.html)?(?:#(.*))?", value):
            value = f"#{link[1] or name}" + (f"--{link[2]}" if link[2] else "")
        return f' {key}="{value}"'

    text = HEADER_LINK.sub("", body)
    text = re.sub(r'<a class="reference internal image-reference"[^>]*>(.*?)</a>', r"\1", text, flags=re.S)
    return OPENING_TAG.sub(lambda tag: re.sub(r' (id|href|src)="([^"]*)"', attribute, tag[0]), text)


def contents(pages: Mapping[str, str], parts: Mapping[str | None, Sequence[str]]) -> str:
    titles = {name: re.findall(r"<h1>(.*?)</h1>", body, re.S)[0] for name, body in list(pages.items())[1:]}
    entries = "".join(
        f"<h3>{part}</h3>" * bool(part)
        + "".join(f'<p><a href="#{name}">{titles[name]}</a></p>' for name in names)
        for part, names in parts.items()
    )
    return f'<nav class="contents"><h2>Contents</h2>{entries}</nav>' if titles else ""


def write_pdf(html: str, file: Path) -> None:
    try:
        import weasyprint
    except OSError:
        raise IhmlError(
            "A PDF needs the Pango library. Install it, as WeasyPrint's manual describes."
        ) from None
    only_embedded = weasyprint.URLFetcher(allowed_protocols=["data"])
    weasyprint.HTML(string=html, url_fetcher=only_embedded).write_pdf(file)


def tex_script(maths: re.Match[str]) -> str:
    """The form of a formula that pandoc turns into one of Word's own."""
    script = (
        '<script type="math/tex{}">' + unescape(maths[2]).replace("{", "{{").replace("}", "}}") + "</script>"
    )
    return script.format("") if maths[1] == "span" else f"<p>{script.format('; mode=display')}</p>"


def write_docx(body: str, title: str, file: Path) -> None:
    import docx
    import pypandoc
    from docx.enum.text import WD_ALIGN_PARAGRAPH
    from docx.oxml import parse_xml
    from docx.oxml.ns import nsdecls
    from docx.shared import Cm, Pt, RGBColor

    def pandoc(*arguments: str, text: str = "") -> bytes:
        command = [pypandoc.get_pandoc_path(), *arguments]
        return subprocess.run(command, input=text.encode(), stdout=subprocess.PIPE, check=True).stdout

    look = docx.Document(io.BytesIO(pandoc("--print-default-data-file=reference.docx")))
    section = look.sections[0]
    section.page_width, section.page_height = Cm(21), Cm(29.7)
    section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = Cm(2.2)
    footer = section.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    footer._p.append(
        parse_xml(f'<w:fldSimple {nsdecls("w")} w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>')
    )
    for style in look.styles:
        name = style.name.lower()
        if name.startswith("heading") or name == "normal":
            style.font.color.rgb = RGBColor(0x1D, 0x27, 0x33)
        if name == "heading 1":
            style.paragraph_format.page_break_before = True
        if name in ("normal", "compact", "image caption", "table caption"):
            style.font.size = Pt(10.5 if name == "normal" else 9.5)
    with tempfile.TemporaryDirectory() as scratch:
        look.save(reference := f"{scratch}/reference.docx")
        written = pandoc("--from=html", "--to=docx", f"--reference-doc={reference}", "--output=-", text=body)
    # Parts that come from the reference carry the local time at which it was saved.
    with zipfile.ZipFile(io.BytesIO(written)) as dated, zipfile.ZipFile(file, "w") as archive:
        for name in dated.namelist():
            archive.writestr(zipfile.ZipInfo(name), dated.read(name), zipfile.ZIP_DEFLATED)
