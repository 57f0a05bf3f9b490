"""The owner's code that a model needs: the modules beside it, and what its training script defined."""

import ast
import gc
import itertools
import site
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import spec_from_file_location
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NoReturn

from ihml.core.errors import IhmlError

SCRIPT = "_model_"  # starts the module name of a file given as file.py:name
# Attributes whose functions only fitting calls.
FOR_FITTING = {"scoring", "scorer_", "refit", "eval_metric", "callbacks"}

found_beside: set[str] = set()  # the files of the modules that were found beside some model
imported_late: dict[str, Path] = {}  # by name, the file of each such module that a function imports
aliases = itertools.count(1)


def top_level(name: str) -> str:
    return name.partition(".")[0]


def file_of(module: Any) -> str | None:
    file = getattr(module, "__dict__", {}).get("__file__")
    return file if isinstance(file, str) else None


class Finder:
    """Finds the modules in a model's folders. Of two with one name, only an installed one goes first."""

    def __init__(self, folders: list[Path]) -> None:
        self.folders = folders
        installed = [*site.getsitepackages(), site.getusersitepackages()]
        names = {file.stem for folder in folders for file in folder.glob("*") if file.suffix in ("", ".py")}
        names -= {*sys.stdlib_module_names, "ihml", "__main__"}
        self.names = {name for name in names if not PathFinder.find_spec(name, installed)}

    def locate(self, name: str) -> ModuleSpec | None:
        if top_level(name) not in self.names:
            return None
        *packages, last = name.split(".")
        spec = PathFinder.find_spec(last, [str(folder.joinpath(*packages)) for folder in self.folders])
        return spec if spec and spec.origin else None

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if not (found := self.locate(name)):
            return None
        found_beside.add(str(found.origin))
        return spec_from_file_location(name, found.origin)

    def own_file(self, name: str) -> Path | None:
        return Path(str(spec.origin)).resolve() if (spec := self.locate(name)) else None

    def is_foreign(self, name: str, module: Any) -> bool:
        """Whether a loaded module belongs to another model, or has the name of another file of this one."""
        if (file := file_of(module)) is None or name.startswith(SCRIPT):
            return False
        if own := self.own_file(name):
            return own != Path(file).resolve()
        return file in found_beside


@contextmanager
def importable(*folders: Path) -> Iterator[None]:
    """Let a model import the modules that lie beside it, and leave no bytecode there.

    Python keeps one module of each name. Others of the same name are hidden while the model loads, and
    afterwards the model's own are renamed.
    """
    invalidate_caches()
    finder = Finder([folder.resolve() for folder in folders])
    before, settings = dict(sys.modules), (sys.path[:], sys.dont_write_bytecode)
    taken = {top_level(name) for name, module in before.items() if finder.is_foreign(name, module)}
    taken |= {name for name, file in imported_late.items() if finder.own_file(name) not in (None, file)}
    hidden = {name: sys.modules.pop(name) for name in before if top_level(name) in taken}
    sys.meta_path.insert(0, finder)
    sys.path += map(str, finder.folders)  # for packages without an __init__.py
    sys.dont_write_bytecode = True
    try:
        yield
        for name, module in list(sys.modules.items()):
            is_own = file_of(module) in found_beside or name.startswith(SCRIPT)
            if is_own and module is not before.get(name):
                reserve_late_imports(module, finder, taken, settings[0])
    finally:
        sys.meta_path.remove(finder)
        sys.path[:], sys.dont_write_bytecode = settings
        prefix = f"{SCRIPT}{next(aliases)}_"
        for name in [name for name in sys.modules if top_level(name) in taken]:
            module = sys.modules[prefix + name] = sys.modules.pop(name)
            module.__name__ = prefix + name  # so that it is never pickled as its namesake
        sys.modules.update(hidden)


def late_imports(module: ModuleType) -> set[str]:
    """The top-level names that the module imports inside its functions."""
    file = Path(str(module.__file__))
    if file.suffix != ".py":
        return set()
    functions = (one for one in ast.walk(ast.parse(file.read_bytes())) if isinstance(one, ast.FunctionDef))
    names: list[str] = []
    for node in itertools.chain.from_iterable(map(ast.walk, functions)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names.append(module.__name__ if node.level else str(node.module))
    return set(map(top_level, names))


def reserve_late_imports(module: ModuleType, finder: Finder, taken: set[str], path: list[str]) -> None:
    """An import inside a function runs after loading, so its name must never stand for another's module."""
    for name in sorted(late_imports(module)):
        own = finder.own_file(name)
        on_path = PathFinder.find_spec(name, path) if own and name not in sys.modules else None
        if name in taken or (on_path and on_path.origin and Path(on_path.origin).resolve() != own):
            raise IhmlError(
                f"{module.__file__} imports {name!r} inside a function, and another module has that name. "
                "Move the import to the top of the file, so that each model runs its own code."
            )
        if own:
            imported_late[name] = own


class Undefined:
    """Stands for a function of the training script, which a pickle holds by its name alone."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __repr__(self) -> str:
        return self.__name__

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise AttributeError(f"Can't get attribute {self.__name__!r} on <module '__main__'>")


@contextmanager
def standing_in() -> Iterator[None]:
    """Have each name that the main module lacks give an `Undefined`."""

    def stand_in(name: str) -> Undefined:
        if name.startswith("__"):
            raise AttributeError(name)
        return Undefined(name)

    names = vars(sys.modules["__main__"])
    names.setdefault("__getattr__", stand_in)
    try:
        yield
    finally:
        if names["__getattr__"] is stand_in:
            del names["__getattr__"]


def require_defined(model: Any) -> None:
    """Fail if the model holds an `Undefined` anywhere that predicting may call it."""
    waiting, visited = [model], set[int]()
    while waiting:
        if isinstance(one := waiting.pop(), Undefined):
            one()
        if id(one) in visited or isinstance(one, type | ModuleType | FunctionType):
            continue
        visited.add(id(one))
        attributes = getattr(one, "__dict__", {})
        unused = {id(attributes), *(id(attributes[name]) for name in FOR_FITTING if name in attributes)}
        waiting += [value for name, value in attributes.items() if name not in FOR_FITTING]
        waiting += [part for part in gc.get_referents(one) if id(part) not in unused]
