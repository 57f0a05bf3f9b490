"""The index behind the search: every section, figure, table and box, with its text.

It is a script, because a browser refuses to fetch a page from disk.
"""

import json
import re
from collections.abc import Mapping
from html import unescape

from ihml.core.wording import one_line

# In Sphinx's markup, users' text has no bare "<" or ">".
START = re.compile(r'<(section|figure|table|div)\b[^>]*? id="([^"]+)"[^>]*>')
HEADING = re.compile(r"<h\d>(.*?)</h\d>", re.S)
NOT_TEXT = re.compile(
    r'<(pre|svg)\b.*?</\1>|<a class="(headerlink|numbers).*?</a>|<summary>Code</summary>', re.S
)


def text_of(html: str) -> str:
    inline = re.sub(r"</?(a|em|strong|span|code)\b[^>]*>", "", NOT_TEXT.sub("", html))
    return one_line(unescape(re.sub(r"<[^>]*>", " ", inline)).replace("\u2060", ""))


def index_script(articles: Mapping[str, str]) -> str:
    entries = []
    for page, body in sorted(articles.items()):
        pieces, chapter, section = START.split(body)[1:], "", ""
        for kind, anchor, html in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
            if kind == "section" and (heading := HEADING.search(html)):
                section, html = text_of(heading[1]), html[heading.end() :]
                chapter = chapter or section
            entries.append([f"{page}.html#{anchor}", chapter, section, kind, text_of(html)])
    return f"const IHML_INDEX = {json.dumps(entries, ensure_ascii=False)};\n".replace("<", "\\u003c")
