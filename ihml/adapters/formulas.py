"""What statsmodels and glum share: model formulas."""

import re


def mentions(formula: str, name: str) -> int:
    """How often the column is used. A function, a keyword or a string of that name does not count."""
    code = re.sub(r"""(Q\((['"]).*?\2\)|`.*?`)|(['"]).*?\3""", lambda found: found[1] or "''", formula)
    return len(re.findall(rf"(?<![\w.]){re.escape(name)}(?![\w(]|\s*=(?!=))", code))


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
