"""Where the templates, the case studies and the Jupyter Book settings are."""

from pathlib import Path

PACKAGE = Path(__file__).parent.parent
# A wheel holds them inside the package; a checkout keeps them beside it.
ROOT = PACKAGE if (PACKAGE / "_config.yml").exists() else PACKAGE.parent
TEMPLATES, BOOK, BOOK_CONFIG = ROOT / "templates", ROOT / "book", ROOT / "_config.yml"
FONTS = PACKAGE / "plots" / "fonts"
