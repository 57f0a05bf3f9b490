"""What statsmodels and glum share: model formulas."""

import re


def without_literals(formula: str) -> str:
    """Without its strings and keywords, which name nothing. Quoted names of columns stay."""
    quoted_name, string, keyword = r"""Q\((['"]).*?\2\)|`.*?`""", r"""(['"]).*?\3""", r"\b\w+\s*=(?!=)"
    return re.sub(f"({quoted_name})|{string}|{keyword}", lambda found: found[1] or " ", formula)


def names_in(formula: str) -> set[str]:
    """Those of its columns, functions, modules and constants."""
    return set(re.findall(r"(?<![\w.])\w+", without_literals(formula)))


def mentions(formula: str, name: str) -> int:
    """How often the column is used. A function of that name does not count."""
    return len(re.findall(rf"(?<![\w.]){re.escape(name)}(?![\w(])", without_literals(formula)))


def only_as_levels(formula: str, name: str) -> bool:
    """Whether the column stands in ``C()`` wherever it occurs."""
    wrapped = rf"""C\(\s*(?:Q\(['"]|`)?{re.escape(name)}(?:['"]\)|`)?\s*[,)]"""
    return len(re.findall(wrapped, formula)) == mentions(formula, name)


def target_function(left_side: str, target: str) -> str:
    """``log`` for ``np.log(price)`` and the target ``price``; else nothing."""
    name = re.escape(target)
    column = rf"""{name}|`{name}`|Q\(['"]{name}['"]\)"""
    found = re.fullmatch(
        rf"(?:np\.|numpy\.)?(log|log1p|log2|log10|sqrt)\(\s*(?:{column})\s*\)", left_side.strip()
    )
    return found[1] if found else ""
