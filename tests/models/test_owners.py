"""Fit as an owner would. ihml then gives the owner's own predictions, or a refusal that names the cause."""

import warnings

import category_encoders
import numpy as np
import pandas as pd
import polars
import pytest
from catboost import CatBoostRegressor
from hypothesis import HealthCheck, assume, event, given, settings
from hypothesis import strategies as st
from lightgbm import LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

import ihml

pytestmark = pytest.mark.filterwarnings("ignore")
ROWS = 90
LEVELS = [
    ["red", "green", "blue"],
    ["01067", "10115", "80331"],
    ["1.0", "2.0", "3.5"],
    ["1", "2", "5"],
    ["NA", "EU", "None"],
    ["true", "false"],
    ["+1", "+44", "+49"],
    ["$100", "$250", "$500"],
    ["2024-01-01", "2024-02-01", "2024-03-01"],
    ["?", "Private", "Self-emp"],
    ["Zürich", "Genève", "WD "],
    ["1E3", "2E3", "0x10"],
]
LEVEL_COLUMNS, NUMBER_COLUMNS = ["kind", "home town"], ["size", "count"]


@st.composite
def tables(draw):
    random = np.random.default_rng(draw(st.integers(0, 99)))
    table = pd.DataFrame({"size": random.normal(50, 9, ROWS).round(2), "count": random.integers(0, 6, ROWS)})
    y = table["size"] / 9 + table["count"]
    for name in LEVEL_COLUMNS:
        levels = draw(st.sampled_from(LEVELS))
        codes = random.integers(len(levels), size=ROWS)
        table[name], y = np.array(levels, dtype=object)[codes], y + 4 * codes
    for name in draw(st.sets(st.sampled_from(list(table)), max_size=2)):
        gaps = random.random(ROWS) < 0.12
        table[name], y = table[name].mask(gaps), y - 6 * gaps
    zone = draw(st.sampled_from([None, "Etc/GMT-9"]))
    table["opened"] = pd.date_range("2024-01-05", periods=ROWS, freq="31h", tz=zone)
    return table, y + 3 * (table["opened"].dt.hour > 11)


def through_csv(**options):
    def save(table, folder):
        table.to_csv(folder / "t.csv", index=False)
        return folder / "t.csv", pd.read_csv(folder / "t.csv", **options)

    return save


def through_padded_csv(table, folder):
    (folder / "t.csv").write_text(table.replace("WD ", "WD").to_csv(index=False).replace(",", ", "), "utf-8")
    return folder / "t.csv", pd.read_csv(folder / "t.csv", skipinitialspace=True)


def through_european_csv(table, folder):
    table.to_csv(folder / "t.csv", index=False, sep=";", decimal=",")
    types = dict.fromkeys(LEVEL_COLUMNS, str)
    return folder / "t.csv", pd.read_csv(folder / "t.csv", sep=";", decimal=",", dtype=types)


def through_parquet(table, folder):
    table.to_parquet(folder / "t.parquet")
    return folder / "t.parquet", pd.read_parquet(folder / "t.parquet")


def through_workbook(table, folder):
    table.assign(opened=table["opened"].dt.tz_localize(None)).to_excel(folder / "t.xlsx", index=False)
    return folder / "t.xlsx", pd.read_excel(folder / "t.xlsx")


def in_memory(change):
    return lambda table, folder: (None, change(table))


AS_TEXT = dict.fromkeys(LEVEL_COLUMNS, str)
SOURCES = {
    "csv": through_csv(),
    "csv, levels as text": through_csv(dtype=AS_TEXT),
    "csv, only empty cells are gaps": through_csv(dtype=AS_TEXT, keep_default_na=False, na_values=[""]),
    "csv, dates parsed": through_csv(parse_dates=["opened"]),
    "padded csv": through_padded_csv,
    "european csv": through_european_csv,
    "parquet": through_parquet,
    "workbook": through_workbook,
    "frame": in_memory(lambda table: table.set_axis(table.index[::-1] * 3)),
    "objects": in_memory(lambda table: table.astype(object)),
    "nullable": in_memory(pd.DataFrame.convert_dtypes),
    "arrow": in_memory(lambda table: table.convert_dtypes(dtype_backend="pyarrow")),
    "categoricals": in_memory(lambda table: table.astype(dict.fromkeys(LEVEL_COLUMNS, "category"))),
}


def by_kind(levels, numbers=NUMBER_COLUMNS):
    return make_column_transformer((levels, LEVEL_COLUMNS), (SimpleImputer(), numbers))


def one_hot():
    return OneHotEncoder(handle_unknown="ignore", sparse_output=False)


def cleaned(table):
    levels = {name: table[name].astype(object).fillna("none").map(str).str.lower() for name in LEVEL_COLUMNS}
    return table.assign(
        hour=pd.to_datetime(table["opened"]).dt.hour, many=table["count"].fillna(0) * 2, **levels
    )


def cleaned_in_polars(table):
    return table.select(
        polars.col(LEVEL_COLUMNS).cast(polars.String).fill_null("none"), *NUMBER_COLUMNS
    ).to_pandas()


def without_dates(table):
    return table.drop(columns="opened")


def as_categoricals(table):
    return without_dates(table).astype(dict.fromkeys(LEVEL_COLUMNS, "category"))


STEPS = {
    "one-hot": lambda: [by_kind(one_hot())],
    "imputed": lambda: [by_kind(make_pipeline(SimpleImputer(strategy="most_frequent"), OrdinalEncoder()))],
    "own step": lambda: [FunctionTransformer(cleaned), by_kind(one_hot(), [*NUMBER_COLUMNS, "hour", "many"])],
    "own step in a branch": lambda: [
        by_kind(make_pipeline(FunctionTransformer(lambda t: t.map(str)), one_hot()))
    ],
    "category_encoders": lambda: [
        FunctionTransformer(without_dates),
        category_encoders.TargetEncoder(cols=LEVEL_COLUMNS, min_samples_leaf=1),
        SimpleImputer(),
    ],
}
FINALS = {
    "ridge": Ridge,
    "logistic": LogisticRegression,
    "tree": lambda: DecisionTreeRegressor(random_state=0),
    "xgboost": lambda: XGBRegressor(n_estimators=9, n_jobs=1),
}
# These take the table as it is, but for a change of type.
NATIVE = {
    "xgboost": (lambda: XGBRegressor(n_estimators=9, enable_categorical=True, n_jobs=1), as_categoricals),
    "lightgbm": (
        lambda: LGBMRegressor(n_estimators=9, min_child_samples=3, verbose=-1, n_jobs=1),
        as_categoricals,
    ),
    "histogram": (lambda: HistGradientBoostingRegressor(max_iter=5, min_samples_leaf=3), as_categoricals),
    "catboost": (
        lambda: CatBoostRegressor(
            30, cat_features=LEVEL_COLUMNS, verbose=0, allow_writing_files=False, thread_count=1
        ),
        without_dates,
    ),
}


def own_predictions(model, X, y):
    """Or no example at all, where the owner could not have fitted this."""
    try:
        with warnings.catch_warnings(action="ignore"):
            if isinstance(model[-1] if hasattr(model, "steps") else model, LogisticRegression):
                return model.fit(X, y > y.median()).predict_proba(X)[:, 1]
            return model.fit(X, y.to_numpy()).predict(X)
    except Exception:
        assume(False)


def hold(model, file, X, own):
    try:
        ex = ihml.Explainer(model, X if file is None else ihml.read_table(file, model), n_jobs=1)
    except ihml.IhmlError as refusal:
        event("refused")
        assert file is not None and file.suffix != ".parquet", refusal
        assert "data.types" in str(refusal) and any(f"'{name}'" in str(refusal) for name in LEVEL_COLUMNS)
    else:
        assert ex.predict() == pytest.approx(np.asarray(own), rel=1e-4, abs=1e-5)


def seeded(examples):
    return settings(
        derandomize=True, deadline=None, max_examples=examples, suppress_health_check=list(HealthCheck)
    )


@pytest.mark.parametrize("steps", STEPS)
@seeded(24)
@given(tables(), st.sampled_from(list(SOURCES)), st.sampled_from(list(FINALS)))
def test_a_pipeline(tmp_path_factory, steps, drawn, source, final):
    file, X = SOURCES[source](drawn[0], tmp_path_factory.getbasetemp())
    model = make_pipeline(*STEPS[steps](), FINALS[final]())
    hold(model, file, X, own_predictions(model, X, drawn[1]))


@pytest.mark.parametrize("library", NATIVE)
@seeded(14)
@given(tables(), st.sampled_from(list(SOURCES)))
def test_a_model_with_levels_of_its_own(tmp_path_factory, library, drawn, source):
    file, X = SOURCES[source](drawn[0], tmp_path_factory.getbasetemp())
    model, X = NATIVE[library][0](), NATIVE[library][1](X)
    own = own_predictions(model, X, drawn[1])
    # XGBoost 3.2 garbles these, and Parquet has no setting with which to bring them back.
    assume(
        not (
            library == "xgboost" and file and file.suffix == ".parquet" and X.isin(["Genève"]).any(axis=None)
        )
    )
    hold(model, file, X, own)


@seeded(8)
@given(tables())
def test_a_pipeline_in_polars(drawn):
    X = polars.from_pandas(drawn[0].convert_dtypes())
    model = make_pipeline(FunctionTransformer(cleaned_in_polars), by_kind(one_hot()), Ridge())
    hold(model, None, X, own_predictions(model, X, drawn[1]))
