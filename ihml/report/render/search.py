"""The index behind the search: every section, figure, table and box, with its lines.

It is a script, because a browser refuses to fetch a page from disk.
"""

import csv
import json
import re
from collections.abc import Mapping
from html import unescape
from pathlib import Path

from ihml.core.wording import one_line
from ihml.report.render.alone import with_drawings

# In Sphinx's markup, users' text has no bare "<" or ">".
START = re.compile(r'<(section|figure|table|div)\b[^>]*? id="([^"]+)"[^>]*>')
NOT_TEXT = re.compile(
    r'<pre\b.*?</pre>|<svg style=.*?</svg>|<a class="(headerlink|numbers).*?</a>|<summary>Code</summary>',
    re.S,
)
CAPTION = re.compile(r"<figcaption>.*?</figcaption>", re.S)
ROW = re.compile(r"<tr\b.*?</tr>", re.S)
END_OF_LINE = re.compile(r"</(?:p|tr|li|dt|caption|summary|text|h\d)>")  # what page.js can mark


def lines_of(html: str) -> list[str]:
    """Paragraphs, rows of tables and labels of figures, each once. A title or a caption is the first."""
    html = NOT_TEXT.sub("", "".join(CAPTION.findall(html)) + html)
    html = ROW.sub(lambda row: END_OF_LINE.sub(" ", row[0]) + "</tr>", html)
    html = re.sub(r"</?(a|em|strong|span|tspan|code)\b[^>]*>|\u2060", "", html)
    lines = (one_line(unescape(re.sub(r"<[^>]*>", " ", line))) for line in END_OF_LINE.split(html))
    return list(dict.fromkeys(filter(None, lines)))


def words_in(file: Path) -> list[str]:
    """The cells of a CSV file that are no numbers, each once."""
    with file.open(encoding="utf-8-sig", newline="") as stream:
        cells = dict.fromkeys(cell for row in csv.reader(stream) for cell in row)
    return [cell for cell in cells if not re.fullmatch(r"[-+.:\d ]*(e[-+]\d+)?", cell)]


def index_script(articles: Mapping[str, str], folder: Path) -> str:
    entries = []
    for page, body in sorted(articles.items()):
        pieces, chapter, section = START.split(with_drawings(body, folder))[1:], "", ""
        for kind, anchor, html in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
            lines = lines_of(html)
            if kind == "section" and lines:
                section = lines[0]
                chapter = chapter or section
            link = re.search(r'<a class="numbers[^>]* href="(tables/[\w-]+\.csv)"', html)
            numbers = words_in(folder / link[1]) if link else []
            entries.append([f"{page}.html#{anchor}", chapter, section, kind, lines, numbers])
    return f"const IHML_INDEX = {json.dumps(entries, ensure_ascii=False)};\n".replace("<", "\\u003c")
