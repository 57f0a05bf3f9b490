"""Find a column by name, whatever its case and spacing, where only one can be meant."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import pandas as pd

from ihml.core.errors import IhmlError, quoted, unknown


def folded(name: object) -> str:
    return re.sub(r"[\s_]+", "_", unicodedata.normalize("NFKC", str(name)).strip()).casefold()


def matches(wanted: Iterable[str], present: Iterable[str]) -> dict[str, str]:
    """The name in ``present`` for each wanted one that it has."""
    wanted, present = list(wanted), list(present)
    taken = set(wanted).intersection(present)
    spellings: dict[str, list[str]] = {}
    for name in present:
        if name not in taken:
            spellings.setdefault(folded(name), []).append(name)
    found = {name: name for name in wanted if name in taken}
    for name in wanted:
        if name not in taken and (near := spellings.pop(folded(name), [])):
            if len(near) > 1:
                raise IhmlError(f"The columns {quoted(near)} could each be {name!r}. Rename one of them.")
            found[name] = near[0]
    return found


def find_column(table: pd.DataFrame, name: Any, role: str) -> str:
    found = matches([str(name)], table.columns)
    if not found:
        raise unknown(role, name, table.columns)
    return found[str(name)]
