"""The Sphinx extension that `_config.yml` loads: pages from executed notebooks, our look, maths as SVG."""

import functools
import re
import shutil
from html import escape
from pathlib import Path
from typing import Any

import markupsafe
import ziamath
from docutils import nodes
from sphinx.application import Sphinx

from ihml import __version__
from ihml.report.render.alone import with_drawings
from ihml.report.render.pages import page
from ihml.report.render.search import index_script
from ihml.report.resources import BOOK, FONTS

MATHS_SIZE, EM = 16.5, 17.4  # pixels: its letters are then as tall as the text's, at any size
UNUSED = (
    "**/*.map",
    "**/fa-*.ttf",
    "**/fa-brands-*",
    "**/fa-regular-*",
    "_static/*.html",
    "_static/images/*",
)


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_html_math_renderer("svg", (inline_maths, None), (block_maths, None))
    app.add_config_value("ihml_on_start", None, "")
    app.connect("config-inited", configure)
    app.connect("builder-inited", lambda app: setattr(app.builder, "imagedir", "figures"))
    app.connect("html-page-context", link_figures)
    app.connect("html-page-context", bind_signs)
    app.connect("html-page-context", list_references)
    app.add_config_value("ihml_articles", {}, "", types=[dict])
    app.connect("html-page-context", keep_article)
    app.connect("html-page-context", draw_figures)
    app.connect("doctree-resolved", link_numbers)
    app.connect("builder-inited", skip_own_search)
    app.connect("html-page-context", escape_titles, priority=900)
    app.connect("source-read", read_page)
    app.connect("build-finished", finish, priority=900)
    return {"version": __version__}


def configure(app: Sphinx, config: Any) -> None:
    config.html_static_path += [
        str(file) for file in [BOOK / "style.css", BOOK / "page.js", *sorted(FONTS.glob("*.ttf"))]
    ]
    app.add_css_file("style.css", priority=900)
    app.add_js_file("page.js", priority=900)
    config.html_theme_options["logo"] = {"text": escape(config.html_title)}  # the theme prints it as it is
    if config.ihml_on_start:
        config.ihml_on_start(app)


def link_figures(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    """Sphinx copies images to ``imagedir``, but links to its usual folder."""
    if "body" in context:
        context["body"] = re.sub(r' (src|href)="_images/', r' \1="figures/', context["body"])


def bind_signs(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    """A browser may break a line between a minus and a currency sign, and the amount then looks positive."""
    if "body" in context:
        context["body"] = re.sub(r"([−+])(?=[$€£¥₹]\d)", "\\1\u2060", context["body"])


def list_references(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    """Docutils gives them a role that ARIA has withdrawn, so their list is empty to a screen reader."""
    if "body" in context:
        context["body"] = context["body"].replace(' role="doc-biblioentry">', ' role="listitem">')


def keep_article(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    """Each page's own HTML, before the theme frames it, for the search and the single file."""
    if "body" in context:
        app.config.ihml_articles[page] = context["body"]


def draw_figures(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    if "body" in context:
        context["body"] = with_drawings(context["body"], Path(app.srcdir).parent)


def link_numbers(app: Sphinx, doctree: Any, page: str) -> None:
    """End each caption on a link to its numbers."""
    for node in doctree.findall(lambda node: isinstance(node, nodes.figure | nodes.table)):
        names = [name.partition("-")[2] for name in node["names"]]
        captions = [one for one in node.children if isinstance(one, nodes.caption | nodes.title)]
        if names and captions and (Path(app.srcdir).parent / (file := f"tables/{names[0]}.csv")).exists():
            captions[0].extend(
                [nodes.Text(" "), nodes.reference("", "Numbers", refuri=file, classes=["numbers"])]
            )


def skip_own_search(app: Sphinx) -> None:
    """Sphinx's index knows pages and no sections, and takes time. `finish` writes ours."""
    vars(app.builder).update(dict.fromkeys(["index_page", "dump_search_index"], lambda *_: None))


def escape_titles(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    """The theme prints these as they are. It would also repeat the book's title as the first page's name."""
    context.update(
        {
            key: markupsafe.escape(context[key])
            for key in ("root_title", "pagetitle", "docstitle")
            if key in context
        }
    )
    if context["root_title"] == context["docstitle"]:
        context["root_title"] = "Summary"


def read_page(app: Sphinx, docname: str, source: list[str]) -> None:
    if str(app.env.doc2path(docname)).endswith(".ipynb"):
        source[0] = page(source[0])


@functools.cache
def maths(tex: str, inline: bool) -> str:
    """An element that needs no script or font. It keeps the TeX, for screen readers and for Word."""
    ziamath.config.svg2, ziamath.config.precision = False, 2  # plain paths, without ids that could clash
    formula = ziamath.Latex(tex, size=MATHS_SIZE, inline=inline, color="currentColor")
    tag, drop = ("span", formula.getyofst() - 1) if inline else ("div", 0)
    svg = formula.svg()
    width, height = (float(re.findall(f' {side}="(.*?)"', svg)[0]) / EM for side in ("width", "height"))
    style = f"width: {width:.2f}em; height: {height:.2f}em; vertical-align: {drop / EM:.2f}em"
    svg = svg.replace("<svg ", f'<svg style="{style}" ', 1)
    return f'<{tag} class="math" role="img" aria-label="{escape(tex)}">{svg}</{tag}>'


def inline_maths(translator: Any, node: nodes.Element) -> None:
    translator.body.append(maths(node.astext(), inline=True))
    raise nodes.SkipNode


def block_maths(translator: Any, node: nodes.Element) -> None:
    translator.body += [f'<span id="{name}"></span>' for name in node["ids"]]
    translator.body.append(maths(node.astext().strip(), inline=False))
    raise nodes.SkipNode


def finish(app: Sphinx, error: Exception | None) -> None:
    if error or app.builder.name != "html":
        return
    out = Path(app.outdir)
    index = index_script(app.config.ihml_articles, Path(app.srcdir).parent)
    (out / "searchindex.js").write_bytes(index.encode())
    shutil.copyfile(BOOK / "search.js", out / "_static" / "searchtools.js")
    if (tables := Path(app.srcdir).parent / "tables").is_dir() and tables != out / "tables":
        shutil.copytree(tables, out / "tables", dirs_exist_ok=True)  # for a `jupyter-book build` by hand
    for pattern in (*UNUSED, ".buildinfo", "objects.inv"):
        for file in list(out.glob(pattern)):
            file.unlink()
    for folder in ("_static/locales", "_sources"):
        shutil.rmtree(out / folder, ignore_errors=True)
