"""Errors that are the user's to mend. Each message names the cause and the mend."""

import difflib
from collections.abc import Iterable
from typing import Any

MOST_NAMES_LISTED = 12


class IhmlError(ValueError):
    """Something is wrong with the model, the data or the settings.

    It is a ``ValueError``, whose message names the cause and what to do.
    """


class NotApplicable(IhmlError):
    """The method does not apply to this model or table.

    It is an `IhmlError`. A book prints the reason and goes on.
    """


def quoted(names: Iterable[Any]) -> str:
    """Names for a message, cut short where there are many."""
    shown = [repr(str(name)) for name in names]
    hidden = len(shown) - MOST_NAMES_LISTED
    return ", ".join(shown[:MOST_NAMES_LISTED]) + (f" and {hidden} more" if hidden > 0 else "")


def unknown(kind: str, name: Any, known: Iterable[Any]) -> IhmlError:
    """The error for a name that is not among ``known``, with the nearest one as the mend."""
    options = [str(option) for option in known]
    folded = {option.casefold(): option for option in options}
    nearest = difflib.get_close_matches(str(name).casefold(), folded, n=1, cutoff=0.7)
    mend = f"Did you mean {folded[nearest[0]]!r}?" if nearest else f"Choose from {quoted(options)}."
    return IhmlError(f"There is no {kind} {str(name)!r}. {mend}")


def require_choice(kind: str, name: Any, known: Iterable[Any]) -> None:
    options = list(known)
    if name not in options:
        raise unknown(kind, name, options)


def require_count(name: str, value: Any, least: int = 1, most: int | None = None) -> None:
    whole = hasattr(value, "__index__") and not isinstance(value, bool)
    if not whole or value < least or (most is not None and value > most):
        bounds = f"of at least {least:,}" if most is None else f"from {least:,} to {most:,}"
        raise IhmlError(f"{name} must be a whole number {bounds}, not {value!r}.")
