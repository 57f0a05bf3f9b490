"""Explain a fitted tabular model: as single results, or as a whole book.

The public names load on first use, so that ``import ihml`` is instant. ``__init__.pyi`` lists them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.1.0"
