"""The largest inputs that ihml takes. Past them it refuses at once."""

from ihml.core.errors import IhmlError

ROWS = 50_000_000
COLUMNS = 10_000
CLASSES = 1_000
GRID_POINTS = 100_000
FILE_BYTES = 20 * 10**9
TEXT_BYTES = 4 * 10**9


def require_within(what: str, count: int, limit: int, mend: str) -> None:
    if count > limit:
        raise IhmlError(f"{what}: {count:,} is past ihml's limit of {limit:,}. {mend}")
