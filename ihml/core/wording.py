"""Numbers and lists as a reader expects them."""

import math
import re
import unicodedata
from collections.abc import Iterable

MISSING = "(missing)"
MINUS = "−"
PROBABILITY = "probability"  # as a unit: written as a percentage, and a change in it as points
# White space, control characters, and the marks that would reverse the text after them.
BLANKS = re.compile(r"[\s\x00-\x1f\x7f\u202a-\u202e\u2066-\u2069]+")
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def number(value: float, unit: str = "", *, signed: bool = False, digits: int = 3) -> str:
    """Write a number for a reader, with all its whole digits.

    Parameters
    ----------
    value : float
        The number.
    unit : str, optional
        Its unit. A currency sign goes before the number. A "probability" is written as a percentage, or
        with ``signed`` as points.
    signed : bool, default False
        Whether a positive number gets a plus sign.
    digits : int, default 3
        The least number of significant digits, unless the number is whole.

    Returns
    -------
    str
        The number with its unit.

    Examples
    --------
    >>> from ihml.text import number
    >>> number(181339.2, "$"), number(0.04123, signed=True)
    ('$181,339', '+0.0412')
    """
    if not math.isfinite(value):
        return "undefined" if math.isnan(value) else f"{MINUS if value < 0 else ''}∞"
    if unit == PROBABILITY:
        return as_points(value, signed, digits) if signed else as_percentage(value, digits)
    size = abs(value)
    if size and not 1e-6 <= size < 1e15:
        mantissa, exponent = f"{size:.{digits - 1}e}".split("e")
        figures = f"{float(mantissa):g} × 10{str(int(exponent)).translate(SUPERSCRIPTS)}"
    else:
        figures = f"{size:,.{0 if size == int(size) else decimals(size, digits)}f}"
        figures = figures.rstrip("0") if 0 < size < 0.01 else figures
    sign = MINUS if value < 0 else "+" if signed and value > 0 else ""
    return sign + with_unit(figures, unit)


def as_percentage(chance: float, digits: int) -> str:
    """With more digits where fewer would make a certainty of it."""
    if 0 < chance < 1e-6:
        return "under 0.0001%"
    if 1 - 1e-4 < chance < 1:
        return "over 99.99%"
    digits = max(digits, 3 + (chance > 0.999)) if 0.99 < chance < 1 else digits
    return number(round(100 * chance, 9), "%", digits=min(digits, 2) if abs(chance) < 0.1 else digits)


def as_points(change: float, signed: bool, digits: int) -> str:
    points = round(100 * change, 9)
    figures = number(points, signed=signed, digits=min(digits, 2) if abs(points) < 10 else digits)
    return f"{figures} point{'s' * (figures.lstrip('+' + MINUS) != '1')}"


def rounded(value: float, digits: int) -> float:
    """To so many significant digits."""
    return float(f"{value:.{digits}g}")


def within(uncertainty: float, values: Iterable[float], unit: str = "") -> list[str]:
    """Numbers to the second digit of their uncertainty, but to no more than four."""
    values = list(map(float, values))
    largest = max(map(abs, values))
    if not (1e-6 < uncertainty < math.inf and 1e-6 < largest < 1e15):
        return [number(value, unit) for value in values]
    places = min(1 - math.floor(math.log10(uncertainty)), 3 - math.floor(math.log10(largest)))
    shown = [round(value, places) or rounded(value, 1) for value in values]  # a false zero would hide a sign
    return [
        MINUS * (one < 0) + with_unit(f"{abs(one):,.{max(0, places, decimals(one, 1))}f}", unit)
        for one in shown
    ]


def decimals(value: float, digits: int) -> int:
    exponent = int(f"{value:.{digits - 1}e}".partition("e")[2])  # 0.9999 counts as 1.00
    return max(0, digits - 1 - exponent)


def is_currency(unit: str) -> bool:
    return bool(unit) and unicodedata.category(unit[-1]) == "Sc"


def with_unit(figures: str, unit: str) -> str:
    if is_currency(unit):
        return unit + figures
    return figures + unit if unit in ("", "%") else f"{figures} {unit}"


def percent(share: float) -> str:
    """Write a share as a percentage, never rounded to a false 0% or 100%.

    Parameters
    ----------
    share : float
        The share, where 1 is 100%.

    Returns
    -------
    str
        The percentage.

    Examples
    --------
    >>> from ihml.text import percent
    >>> percent(0.25), percent(0.0004)
    ('25%', 'under 0.1%')
    """
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.999 < share < 1:
        return "over 99.9%"
    near_an_end = 0 < abs(share) < 0.0995 or 0.99 < share < 1
    return f"{share:.{1 if near_an_end else 0}%}".replace("-", MINUS)


def two_decimals(value: float) -> str:
    return f"{value:.2f}".replace("-", MINUS)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Write a count with its noun.

    Parameters
    ----------
    count : int
        The count.
    noun : str
        The singular.
    plural : str, optional
        The plural, if it is not the singular with an s.

    Returns
    -------
    str
        The count and the noun.

    Examples
    --------
    >>> from ihml.text import counted
    >>> counted(1, "row"), counted(1200, "class", "classes")
    ('1 row', '1,200 classes')
    """
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Iterable[str], most: int = 6) -> str:
    """Join words as a sentence does.

    Parameters
    ----------
    items : iterable of str
        The words.
    most : int, default 6
        The length past which the last words are only counted.

    Returns
    -------
    str
        The list.

    Examples
    --------
    >>> from ihml.text import listed
    >>> listed(["a", "b", "c"]), listed("abcdef", most=3)
    ('a, b and c', 'a, b and 4 others')
    """
    words = list(items)
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} others"]
    return " and ".join([", ".join(words[:-1]), words[-1]]) if len(words) > 1 else "".join(words)


def sentence_case(text: str) -> str:
    """For text that starts with ihml's own words; a user's name keeps its case."""
    return text[:1].upper() + text[1:]


def one_line(text: object) -> str:
    return BLANKS.sub(" ", str(text)).strip()


def sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.?!]) (?=[^a-z\d(])", text)


def numbered(names: Iterable[str]) -> list[str]:
    """The names, with a number after any that has been taken."""
    taken: dict[str, int] = {}  # with the last number that each was given
    for name in names:
        own = name
        while own in taken:
            taken[name] += 1
            own = f"{name} ({taken[name]})"
        taken[own] = 1
    return list(taken)


def is_year_like(value: float, unit: str = "") -> bool:
    """Years read badly with a thousands separator."""
    return not unit and 1600 <= value <= 2300


class Markup(str):
    """A string of Markdown that a book formats, where it would show a plain string as text.

    Use it for your own words only, never for names or values from the data.
    """
