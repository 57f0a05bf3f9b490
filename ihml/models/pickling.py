"""Pickle a model for another process, which may not be able to import the user's own modules."""

import copyreg
import os
import site
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import NamespaceLoader, PathFinder
from typing import Any

import cloudpickle

from ihml.adapters.statsmodels import data_classes, reduce_with_names
from ihml.core.errors import IhmlError


def source_of(module: Any) -> str:
    """A module's file, or where the ``__init__.py`` of a package without one would be."""
    names = getattr(module, "__dict__", {})
    if isinstance(names.get("__loader__"), NamespaceLoader):
        return os.path.join(next(iter(names["__path__"])), "__init__.py")
    return str(names.get("__file__"))


@contextmanager
def carrying_code(importable_from: Sequence[str] = ()) -> Iterator[None]:
    """Have cloudpickle carry the code of each module that is neither installed nor in these folders.

    The functions that a statsmodels formula calls go along too.
    """
    installed = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
    registered = cloudpickle.list_registry_pickle_by_value()

    def is_found(name: str, file: str) -> bool:
        spec = PathFinder.find_spec(name.partition(".")[0], list(importable_from))
        return spec is not None and file.startswith(
            tuple(spec.submodule_search_locations or [str(spec.origin)])
        )

    own = [
        module
        for name, module in list(sys.modules.items())
        if (file := source_of(module)).endswith(".py")
        and not file.startswith(installed)
        and name == module.__name__
        and name.partition(".")[0] not in ("ihml", "__main__", *registered)
        and not is_found(name, file)
    ]
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    reducers = {kind: reduce_with_names for kind in data_classes() if kind not in copyreg.dispatch_table}
    copyreg.dispatch_table.update(reducers)
    try:
        yield
    finally:
        for kind in reducers:
            del copyreg.dispatch_table[kind]
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)


def dumps(payload: Any) -> bytes:
    try:
        with carrying_code():
            return cloudpickle.dumps(payload)
    except Exception as error:
        raise IhmlError(
            f"The model cannot be handed to another process: {error}. "
            "Open connections and files inside the function that predicts."
        ) from error
