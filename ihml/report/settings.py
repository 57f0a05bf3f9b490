"""The settings of a report, checked alike whether they come from flags, ``report.yml`` or Python."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from ihml.core.choices import TEST, Contrast, Direction, Distance, Selector, ShapleyMethod, Spacing, Transform
from ihml.core.errors import IhmlError, require_choice, unknown

VERSION = 1
Audience = Literal["documentation", "review", "teaching"]
AUDIENCES = get_args(Audience)
# The endings by which "bundle.pkl:model" is known from "package.module:name".
SAVED = (".pkl", ".pickle", ".joblib", ".sav", ".dill", ".skops", ".gz", ".bin", ".p", ".jbl", ".dat")


def place_of(source: str, folder: str | Path = "") -> tuple[str, bool]:
    """What stands before any ``:name`` or ``:key``, and whether that is a file and not a module."""
    place, _, name = source.rpartition(":")
    if not place or not re.fullmatch(r"[\w.\- ]+", name) or Path(folder, source).exists():
        return source, True
    if place.lower().endswith((".py", *SAVED)) or Path(folder, place).is_file():
        return place, True
    return (place, False) if re.fullmatch(r"[\w.]+:[^\W\d][\w.]*", source) else (source, True)


def located(path: str, info: ValidationInfo) -> str:
    """A path made absolute, against the folder of the file that names it."""
    folder, path = (info.context or {}).get("folder", ""), os.path.expanduser(path)
    return os.path.abspath(Path(folder, path)) if place_of(path, folder)[1] else path


def located_template(name: str, info: ValidationInfo) -> str:
    return located(name, info) if Path(name).suffix else name


def stated(text: str, info: ValidationInfo) -> str:
    if "\n" in text or not text.endswith(".md"):
        return text
    return read_text(Path(located(text, info)), "statement").rstrip() + "\n"


def as_list(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    return [value] if isinstance(value, str | int | Mapping | os.PathLike) else value


def as_text(value: Any) -> Any:
    """Paths, class labels and ids come as any type; they are matched by their spelling."""
    return value if value is None or isinstance(value, Mapping | list | tuple) else str(value)


Text = Annotated[str, BeforeValidator(as_text)]
Listed = BeforeValidator(as_list)
Names = Annotated[list[Text], Listed]
Location = Annotated[Text, AfterValidator(located)]
Locations = Annotated[list[Location], Listed]
Statement = Annotated[Text, AfterValidator(stated)]
Share = Annotated[float, Field(gt=0, le=1)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        for key in given:
            if key not in cls.model_fields:
                home = HOMES.get(key) if cls is Settings else None
                misplaced = IhmlError(f"The setting {key!r} belongs under {home!r}.")
                raise misplaced if home else unknown("setting", key, cls.model_fields)
        return {key: value for key, value in given.items() if value is not None}

    @property
    def options(self) -> dict[str, Any]:
        """What the user set, as keyword arguments."""
        return {name: value for name, value in self if name in self.model_fields_set}


class Data(Section):
    train: Location | None = None
    test: dict[Text, Location] | Location | None = None
    target: Text | None = None
    id_column: Text | None = None
    time_column: Text | None = None
    weights: Text | None = None
    exposure: Text | None = None
    exposure_as: Literal["offset", "rate"] | None = None
    predictions: dict[Text, Text] | Text | None = None  # the owner's own: of the first model, or by model
    out_of_fold: dict[Text, Text] | Text | None = None  # likewise
    features: Names | None = None
    codes: dict[Text, dict[Text, int | float]] = {}
    target_transform: Transform | None = None
    sheet: Text | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    date_format: str | None = None
    types: dict[Text, str] = {}

    @property
    def tests(self) -> dict[str, str]:
        return {TEST: self.test} if isinstance(self.test, str) else self.test or {}


class RowById(Section):
    id: Text
    table: Text | None = None


class RowByPosition(Section):
    row: Annotated[int, Field(ge=0)]
    table: Text | None = None


class RowsByQuery(Section):
    query: str
    table: Text | None = None


RowChoice = Literal["highest", "lowest"] | int | RowById | RowByPosition | RowsByQuery


class Explain(Section):
    rows: Annotated[list[RowChoice], Listed, Field(min_length=1)] = ["highest", "lowest"]
    output: Text | None = None
    top_features: Annotated[int, Field(ge=1, le=40)] = 8
    features: Names = []
    pairs: list[tuple[Text, Text]] = []
    subset: str | None = None
    background: Literal["auto", "all"] | PositiveInt = "auto"
    vary: dict[Text, Literal["any", "up", "down"] | list[Any]] | None = None
    goal: tuple[float | None, float | None] | None = None
    movers: Annotated[int, Field(ge=0, le=100)] = 0  # in a comparison


class Permutation(Section):
    loss: str | None = None
    compare: Contrast | None = None
    repeats: PositiveInt | None = None
    sample_frac: Share | None = None
    groups: dict[Text, Names] | None = None


class Effects(Section):
    grid: Annotated[int, Field(ge=2)] | dict[Text, list[Any]] | None = None
    spacing: Spacing | None = None


class Lime(Section):
    n_features: PositiveInt | None = None
    n_bins: Annotated[int, Field(ge=2)] | Literal["none"] | None = None
    spacing: Spacing | None = None
    n_permutations: PositiveInt | None = None
    distance: Distance | None = None
    kernel_width: PositiveFloat | None = None
    selection: Selector | None = None

    @property
    def options(self) -> dict[str, Any]:
        return super().options | ({"n_bins": None} if self.n_bins == "none" else {})


class Shapley(Section):
    method: ShapleyMethod | None = None
    n_samples: PositiveInt | None = None
    groups: dict[Text, Names] | None = None


class Methods(Section):
    permutation: Permutation = Field(default_factory=Permutation)
    effects: Effects = Field(default_factory=Effects)
    lime: Lime = Field(default_factory=Lime)
    shapley: Shapley = Field(default_factory=Shapley)


class Adverse(Section):
    output: Text | None = None
    background: str | None = None


class Review(Section):
    directions: dict[Text, Direction] = {}
    groups: Names = []
    adverse: Adverse | None = None
    limits: dict[Text, Annotated[float, Field(ge=0)]] = {}
    responses: dict[Text, Text] = {}


class Costs(Section):
    false_positive: PositiveFloat
    false_negative: PositiveFloat


class Decision(Section):
    threshold: Annotated[float, Field(gt=0, lt=1)] | None = None
    labels: tuple[Text, Text] | None = None  # for a row under the threshold, and for a selected one
    costs: Costs | None = None


class Display(Section):
    names: dict[Text, Text] = {}
    units: dict[Text, Text] = {}
    currency: str | None = None  # the unit of the target
    levels: dict[Text, dict[Text, Text]] = {}
    row: tuple[Text, Text] | Text | None = None  # what a row is; or that and its plural


class Disclosure(Section):
    smallest_group: PositiveInt = 5
    private: Names = []
    public: Names = []


class Teaching(Section):
    key: Location | None = None  # the folder for the answers, which then leave the book


class Statements(Section):
    purpose: Statement | None = None
    out_of_scope: Statement | None = None
    data_origin: Statement | None = None
    limits: Statement | None = None
    monitoring: Statement | None = None
    owner: Statement | None = None
    sections: dict[Text, Statement] = {}  # the author's own, by title

    @property
    def missing(self) -> list[str]:
        """What the author has not stated, in words."""
        topics = {
            "the purpose": self.purpose,
            "uses that are out of scope": self.out_of_scope,
            "the data’s origin": self.data_origin,
            "known limits": self.limits,
            "the monitoring": self.monitoring,
            "the owner": self.owner,
        }
        return [topic for topic, statement in topics.items() if not statement]

    @model_validator(mode="before")
    @classmethod
    def _titled(cls, given: Any) -> Any:
        """A key that is written as a title, and not as a setting, starts a section."""
        if not isinstance(given, Mapping):
            return given
        given = {
            str(key).lower() if str(key).lower() in cls.model_fields else str(key): text
            for key, text in given.items()
        }
        titled = {key: given.pop(key) for key in list(given) if not re.fullmatch("[a-z_]+", key)}
        return given | {"sections": {**given.get("sections", {}), **titled}} if titled else given


class Document(Section):
    version: Text | None = None
    date: Text | None = None
    author: Text | None = None
    word_template: Location | None = None


class Settings(Section):
    version: Literal[1] = 1
    title: Text | None = None
    audience: Audience = "documentation"
    formats: Annotated[list[Literal["html", "pdf", "docx", "png"]], Listed] = ["html"]
    models: dict[Text, Location] = {}  # an empty name stands for the estimator's own
    predict: Location | None = None
    prepare: dict[Text, Locations] | Locations = []  # for every model, or by name
    data: Data = Field(default_factory=Data)
    decision: Decision = Field(default_factory=Decision)
    explain: Explain = Field(default_factory=Explain)
    methods: Methods = Field(default_factory=Methods)
    review: Review = Field(default_factory=Review)
    display: Display = Field(default_factory=Display)
    privacy: Disclosure = Field(default_factory=Disclosure)
    statements: Statements = Field(default_factory=Statements)
    document: Document = Field(default_factory=Document)
    teaching: Teaching = Field(default_factory=Teaching)
    chapters: Annotated[list[Annotated[Text, AfterValidator(located_template)]], Listed] = []
    templates: Location | None = None
    accept_poor_fit: bool = False
    keep_inputs: bool = False
    row_tables: bool = False
    fail_on: Names = []
    effort: PositiveFloat = 1.0
    n_jobs: int | None = None
    scheduler: str | None = None
    seed: Annotated[int, Field(ge=0)] = 0
    libraries: dict[Text, Text] = {}  # versions, as an earlier report's manifest gave them
    previous: Settings | None = None  # the old model's, which make the book a comparison

    @field_validator("models", mode="before")
    @classmethod
    def _named(cls, models: Any) -> Any:
        if isinstance(models, list | tuple):
            stems = [Path(str(path)).stem for path in models]
            names = stems if len(set(stems)) == len(stems) else [f"Model {n + 1}" for n in range(len(stems))]
            return dict(zip(names, models, strict=True)) if len(models) != 1 else {"": models[0]}
        return models if isinstance(models, Mapping) else {"": models}

    @property
    def queries(self) -> list[str]:
        """Those that select from the training table."""
        texts = [one.query for one in self.explain.rows if isinstance(one, RowsByQuery) and not one.table]
        background = self.review.adverse.background if self.review.adverse else None
        return [text for text in (*texts, self.explain.subset, background) if text]

    @property
    def heading(self) -> str:
        """The book's title."""
        target = self.data.target and self.display.names.get(self.data.target, self.data.target)
        if self.previous:
            return self.title or f"What changed in the model{f' of {target}' if target else ''}"
        return self.title or (f"How the model predicts {target}" if target else "How the model predicts")


SECTIONS: dict[str, type[Section]] = {
    "review": Review,
    "statements": Statements,  # after review, so that a flat `limits` means the statement
    "decision": Decision,
    "display": Display,
    "privacy": Disclosure,
    "teaching": Teaching,
    "methods": Methods,
    "explain": Explain,
    "data": Data,  # last, so that a flat `features` means the model's columns
}
HOMES = {key: name for name, section in SECTIONS.items() for key in section.model_fields}


class Loader(yaml.SafeLoader):
    """YAML in which ``no``, ``007``, ``2.10``, ``1:30`` and ``2011-07-01`` stay text, and no key is given
    twice.
    """

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for position, key in enumerate(keys):
            if key in keys[:position]:
                raise yaml.MarkedYAMLError(problem=f"{key!r} is set twice", problem_mark=node.start_mark)
        return super().construct_mapping(node, deep)


Loader.yaml_implicit_resolvers = {}
for kind, pattern in {
    "null": "~|null|",
    "bool": "true|false|True|False",
    "int": "-?(0|[1-9][0-9]*)",
    "float": r"-?(0|[1-9][0-9]*)\.([0-9]*[1-9]|0)(e[-+][0-9]+)?",
}.items():
    Loader.add_implicit_resolver(f"tag:yaml.org,2002:{kind}", re.compile(rf"({pattern})\Z"), None)


def read_text(path: Path, role: str) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise IhmlError(f"Cannot read the {role} file {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise IhmlError(f"The {role} file {path} is not UTF-8. Save it as UTF-8.") from None


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        given = yaml.load(read_text(path, "settings"), Loader) or {}
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" near line {mark.line + 1}" if mark else ""
        raise IhmlError(f"{path} is not valid YAML{where}: {getattr(error, 'problem', error)}.") from None
    if not isinstance(given, dict):
        raise IhmlError(f"{path} must hold settings as `key: value` lines. `ihml init` writes an example.")
    return given


def validated(given: Mapping[str, Any], folder: Path = Path()) -> Settings:
    version = given.get("version")
    if isinstance(version, int) and version > VERSION:
        raise IhmlError(f"These settings are version {version}; this ihml reads {VERSION}. Upgrade ihml.")
    try:
        return Settings.model_validate(given, context={"folder": folder})
    except ValidationError as failure:
        raise refusal(failure, given) from None


def refusal(failure: ValidationError, given: Any) -> IhmlError:
    """The first thing that is wrong, under the setting's own name."""
    errors = failure.errors()
    error = next((one for one in errors if one["type"] == "value_error"), errors[0])
    keys = []
    for step in error["loc"]:  # pydantic mixes the names of types in with the keys
        if isinstance(given, Mapping) and step in given:
            keys.append(str(step))
            given = given[step]
    key = ".".join(keys)
    if error["type"] == "value_error":
        return IhmlError(f"In {key}: {error['ctx']['error']}" if key else str(error["ctx"]["error"]))
    ways = [one["msg"] for one in errors if one["input"] == error["input"] and one["type"] != "model_type"]
    wanted = " or ".join(dict.fromkeys(way.removeprefix("Input should be ") for way in ways)) or "a mapping"
    wanted = wanted.split(", unable")[0]
    verb = "must be" if error["msg"].startswith("Input should be") else "is wrong:"
    return IhmlError(f"The setting {key} {verb} {wanted}; it is {error['input']!r}.")


def nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    """Keyword arguments in the shape of ``report.yml``: ``rows=`` goes under ``explain``."""
    tree: dict[str, Any] = {}
    for key, value in flat.items():
        require_choice("setting", key, [*Settings.model_fields, *HOMES])
        if value is not None:
            tree = merged(tree, {HOMES[key]: {key: value}} if key in HOMES else {key: value})
    return tree


def merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    tree = dict(base)
    for key, value in over.items():
        both = key != "models" and isinstance(value, Mapping) and isinstance(tree.get(key), Mapping)
        tree[key] = merged(tree[key], value) if both else value
    return tree


def read_settings(config: str | Path | None = None, /, **overrides: Any) -> Settings:
    """The settings of a file, whose paths are relative to it, under any given as keywords."""
    base = validated(read_yaml(Path(config)), Path(config).parent) if config else Settings()
    return overridden(base, **overrides)


def overridden(base: Settings, /, **overrides: Any) -> Settings:
    return validated(merged(base.model_dump(exclude_unset=True), nested(overrides)))
