"""A model from whatever the training script saved."""

import importlib
import importlib.util
import re
import sys
import warnings
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from operator import attrgetter
from os import PathLike
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import joblib

from ihml.core import limits
from ihml.core.errors import IhmlError, quoted
from ihml.inputs.own_code import SCRIPT, importable, require_defined, standing_in
from ihml.models.schema import SAVED_WITH

PACKAGES = {"sklearn": "scikit-learn", "imblearn": "imbalanced-learn", "sksurv": "scikit-survival"}
TRUSTED_IN_SKOPS = (
    "sklearn.",
    "numpy.",
    "scipy.",
    "xgboost.",
    "lightgbm.",
    "catboost.",
    "collections.",
    "functools.partial",
)
FIRST_BYTES = {b"tree": "lightgbm", b"CBM1": "catboost", b"{": "xgboost"}
# How a library marks its version inside a pickle.
VERSION_MARKS = {
    "scikit-learn": re.compile(rb"_sklearn_version.{1,12}?(\d+)\.(\d+)\.(\d+)", re.DOTALL),
    "xgboost": re.compile(rb"version\[#L\0{7}\x03i(.)i(.)i(.)", re.DOTALL),
}


def load_model(spec: str | PathLike[str], base_dir: str | PathLike[str] = ".") -> Any:
    """Load a fitted model from a file, a folder or a module.

    Parameters
    ----------
    spec : str or path
        A joblib, pickle, dill, skops, XGBoost, LightGBM, CatBoost or ONNX file; an MLflow model folder; or
        ``file.py:name`` or ``module:name`` for an object or function of your own. ``bundle.joblib:key``
        names a key of a saved dictionary, and ``bundle.joblib:0`` a position in a saved tuple or list.
    base_dir : str or path, default "."
        The folder from which a relative path starts.

    Returns
    -------
    object
        The model, ready for `Explainer`.

    Notes
    -----
    Loading a pickle, a joblib file, an MLflow folder or a module runs its code. Load only what you trust.

    Examples
    --------
    >>> import ihml
    >>> import joblib
    >>> from sklearn.linear_model import LinearRegression
    >>> _ = joblib.dump(LinearRegression().fit([[0], [1]], [0, 2]), "model.joblib")
    >>> ihml.load_model("model.joblib")
    LinearRegression()
    """
    path = Path(base_dir, Path(spec).expanduser())
    place, _, name = str(spec).rpartition(":")
    file = Path(base_dir, Path(place).expanduser())
    try:
        if path.exists():
            with importable(path.parent, Path(base_dir)):
                return read_folder(path) if path.is_dir() else read_file(path)
        if file.is_file() and file.suffix != ".py":
            with importable(file.parent, Path(base_dir)):
                return read_file(file, name)
        if place and all(word.isidentifier() for word in name.split(".")):
            return import_object(place, name, Path(base_dir))
    except IhmlError:
        raise
    except (Exception, SystemExit) as error:
        raise IhmlError(f"The model {str(spec)!r} cannot be loaded. {diagnose(error)}") from error
    raise IhmlError(f"There is no model file {str(path)!r}. Check the path.")


def diagnose(error: BaseException) -> str:
    if isinstance(error, ModuleNotFoundError) and error.name and "." not in error.name:
        return (
            f"It needs the module {error.name!r}. Run `pip install {PACKAGES.get(error.name, error.name)}`, "
            "or, if the module is your own, put it beside the model."
        )
    if lacks_script(error):
        return (
            f"It uses code that the training script defined ({str(error).split(' on <')[0]}). Move that code "
            "to a module beside the model and save it again, or give the model as script.py:name."
        )
    cause = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:200]}"
    mend = getattr(error, "__notes__", ["Check that it is whole, and a model that ihml reads."])
    return f"{cause.rstrip('.')}. {' '.join(mend)}"


def lacks_script(error: BaseException) -> bool:
    return isinstance(error, AttributeError) and "__main__" in str(error)


def import_object(place: str, name: str, base_dir: Path) -> Any:
    path = base_dir / place
    if not place.endswith(".py"):
        with importable(base_dir):
            module = importlib.import_module(place)
    else:
        spec = importlib.util.spec_from_file_location(SCRIPT + path.stem, path)
        if not path.is_file() or spec is None or spec.loader is None:
            raise IhmlError(f"There is no model file {str(path)!r}. Check the path.")
        with importable(path.parent):
            module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
    if not hasattr(module, name.partition(".")[0]):
        defined = [key for key, value in vars(module).items() if callable(value) or hasattr(value, "predict")]
        raise IhmlError(f"{place} defines no {name!r}. Choose from {quoted(defined)}.")
    return attrgetter(name)(module)


def read_folder(path: Path) -> Any:
    if not (path / "MLmodel").is_file():
        raise IhmlError(f"{str(path)!r} is a folder with no MLmodel file. Name the model's own file.")
    from ihml.adapters import mlflow

    model, columns = mlflow.load(path)
    return noted(model, columns=columns)


def noted(model: Any, **facts: Any) -> Any:
    """The model, which now holds what its file says of it."""
    if any(facts.values()):
        with suppress(AttributeError):
            setattr(model, SAVED_WITH, facts)
    return model


def read_file(path: Path, key: str | None = None) -> Any:
    def read() -> Any:
        saved, notes = read_format(path)
        return noted(saved if key is None else item_of(saved, key, path), notes=notes)

    try:
        return read()
    except AttributeError as error:
        if not lacks_script(error):
            raise
        try:  # predicting may not need what is missing, such as a search's scorer
            with standing_in():
                model = read()
        except TypeError, AttributeError, UnpicklingError:
            raise error from None
    require_defined(model)
    return model


def item_of(bundle: Any, key: str, path: Path) -> Any:
    """The value of a key in a saved dictionary, or of a position in a saved tuple or list."""
    if not isinstance(bundle, Mapping | tuple | list):
        raise IhmlError(
            f"{path.name} holds one {type(bundle).__name__}, and no dictionary, tuple or list. "
            f"Give it as {path.name}, without ':{key}'."
        )
    pairs = bundle.items() if isinstance(bundle, Mapping) else enumerate(bundle)
    items = {str(name): item for name, item in pairs}
    if key not in items:
        choices = ", ".join(f"{path.name}:{name} ({type(item).__name__})" for name, item in items.items())
        raise IhmlError(f"{path.name} holds no {key!r}. Choose from {choices or 'nothing: it is empty'}.")
    return items[key]


def read_format(path: Path) -> tuple[Any, tuple[str, ...]]:
    """What the file holds, and notes on the versions of the libraries that saved it."""
    limits.require_within(
        "Bytes in the model file", path.stat().st_size, limits.FILE_BYTES, "Save it smaller."
    )
    with path.open("rb") as file:
        start = file.read(4)
    if path.suffix.lower() == ".py":
        raise IhmlError(f"Say which object of {path.name} is the model, as in {path.name}:model.")
    if path.suffix.lower() == ".onnx":
        from ihml.adapters.onnx import OnnxModel

        return OnnxModel(path.read_bytes()), ()
    for mark, library in FIRST_BYTES.items():
        if start.startswith(mark):
            return importlib.import_module(f"..adapters.{library}", __package__).load(path), ()
    if start.startswith(b"\x89HDF") or (start.startswith(b"PK") and not is_skops(path)):
        raise IhmlError(
            f"{path.name} is in no format that ihml reads; it may be from Keras, PyTorch or H2O. Load it in "
            "a script, with a function of a DataFrame that calls it, and give the model as script.py:name."
        )
    return (read_skops(path), ()) if start.startswith(b"PK") else read_pickle(path)


def is_skops(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return "schema.json" in archive.namelist()


def read_skops(path: Path) -> Any:
    import skops.io

    types = skops.io.get_untrusted_types(file=path)
    foreign = [name for name in types if not name.startswith(TRUSTED_IN_SKOPS)]
    if foreign:
        raise IhmlError(
            f"{path.name} holds code from outside the modelling libraries: {quoted(foreign)}. "
            "If you trust it, load it in a script and give the model as script.py:name."
        )
    return skops.io.load(path, trusted=types)


def read_pickle(path: Path) -> tuple[Any, tuple[str, ...]]:
    content = first_bytes(path)
    notes = version_notes(content)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the notes say it in one line
            model = unpickle(path, may_be_dill=b"dill._dill" in content)
    except Exception as error:
        for note in notes:
            error.add_note(f"{note} Install the version that saved it.")
        raise
    return model, notes


def unpickle(path: Path, *, may_be_dill: bool) -> Any:
    try:
        return joblib.load(path)
    except (ModuleNotFoundError, AttributeError) as error:
        # dill writes names into `__builtin__` that only its own reader knows.
        if not (may_be_dill and "builtin" in str(error)):
            raise
    with path.open("rb") as file:
        return importlib.import_module("dill").load(file)


def first_bytes(path: Path) -> bytes:
    """The start of a pickle, decompressed."""
    from joblib.numpy_pickle_utils import _COMPRESSORS, _detect_compressor

    with path.open("rb") as file:
        compressor = _COMPRESSORS.get(_detect_compressor(file))
        return (compressor.decompressor_file(file) if compressor else file).read(1 << 26)


def version_notes(content: bytes) -> tuple[str, ...]:
    """The bytes are searched, since a pickle of another version may not load at all."""
    notes = []
    for package, mark in VERSION_MARKS.items():
        if found := mark.search(content):
            saved = ".".join(part.decode() if part.isdigit() else str(part[0]) for part in found.groups())
            installed = importlib.import_module(
                "sklearn" if package == "scikit-learn" else package
            ).__version__
            if not installed.startswith(saved):
                notes.append(f"The model was saved with {package} {saved} and is run here with {installed}.")
    return tuple(notes)
