"""Pickle a model for another process, which cannot import the user's own modules."""

import site
import sys
import sysconfig
from typing import Any

import cloudpickle

from ..errors import IhmlError


def dumps(payload: Any) -> bytes:
    """``cloudpickle.dumps``, with the code of every module that is not installed carried along."""
    installed = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
    registered = cloudpickle.list_registry_pickle_by_value()
    own = [
        module
        for name, module in list(sys.modules.items())
        if (file := str(getattr(module, "__dict__", {}).get("__file__"))).endswith(".py")
        and not file.startswith(installed)
        and name == module.__name__
        and name.partition(".")[0] not in ("ihml", "__main__", *registered)
    ]
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(payload)
    except Exception as error:
        raise IhmlError(
            f"The model cannot be handed to another process: {error}. "
            "Open connections and files inside the function that predicts."
        ) from error
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)
