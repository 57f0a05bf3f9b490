"""A text column gets the reading that the model recognises, and a typed file keeps its types."""

import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from catboost import CatBoostRegressor
from kinds import NUMBERS, T
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import ihml
from ihml.inputs.columns import Dialect, Roles
from ihml.inputs.tables import read_for

pytestmark = pytest.mark.filterwarnings("ignore")
TABLE = T[["customer", *NUMBERS, "spend"]]
RIDGE = make_pipeline(SimpleImputer(), Ridge()).fit(T[NUMBERS], T["spend"])
CODES = np.arange(60) % 3


@pytest.fixture
def read(tmp_path):
    def from_text(content, model=None, **options):
        text = content if isinstance(content, str) else content.to_csv(index=False)
        (tmp_path / "t.csv").write_text(text, "utf-8")
        return ihml.read_table(tmp_path / "t.csv", model, **options)

    return from_text


@pytest.mark.parametrize("padded", [False, True])
@pytest.mark.parametrize(
    "levels",
    [["1.0", "2.0", "3.0"], ["true", "false", "NA"], ["+1", "+44", "007"], ["$1", "$25", ""], [1, 2, 5]],
)
def test_catboost_gets_its_levels(read, levels, padded):
    table = pd.DataFrame({"size": np.arange(60.0), "kind": pd.Series(levels).take(CODES).array})
    model = CatBoostRegressor(20, cat_features=["kind"], verbose=0, allow_writing_files=False, thread_count=1)
    model.fit(table, CODES)
    text = table.to_csv(index=False).replace(",", ", " if padded else ",")
    assert ihml.Explainer(model, read(text, model)).predict() == pytest.approx(model.predict(table))


@pytest.mark.parametrize(
    ("step", "columns", "levels"),
    [
        (TfidfVectorizer(), "t", ["very good", "too slow", ""]),
        (
            make_pipeline(SimpleImputer(missing_values="?", strategy="most_frequent"), OneHotEncoder()),
            ["t"],
            "ab?",
        ),
    ],
)
def test_text_that_looks_like_a_gap_stays_text(read, step, columns, levels):
    table = pd.DataFrame({"size": np.arange(60.0), "t": np.array(list(levels), dtype=object)[CODES]})
    model = make_pipeline(make_column_transformer((step, columns), remainder="passthrough"), Ridge()).fit(
        table, CODES
    )
    assert ihml.Explainer(model, read(table, model)).predict() == pytest.approx(model.predict(table))


def test_two_readings_that_the_model_recognises_alike_are_asked_about(read):
    def clean(rows):
        return rows.assign(top=rows["size"] * (rows["tier"] == 1), tier=rows["tier"].astype(str))

    table = pd.DataFrame({"size": np.arange(60.0), "tier": CODES})
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["tier"]), remainder="passthrough"
    )
    model = make_pipeline(FunctionTransformer(clean), encode, Ridge()).fit(table, table.prod(axis=1))
    with pytest.raises(ihml.IhmlError, match=r"'tier' in two ways.*data row 2 .*data\.types"):
        read(table, model)
    ex = ihml.Explainer(model, read(table, model, types={"tier": "number"}))
    assert ex.predict() == pytest.approx(model.predict(table))


def test_dates_that_the_model_parses_are_still_dates_to_the_reader(read):
    table = pd.DataFrame(
        {"when": pd.date_range("2024-01-05", periods=60, freq="7h", tz="Etc/GMT+5").astype(str)}
    )
    hours = FunctionTransformer(lambda rows: pd.to_datetime(rows["when"]).dt.hour.to_frame())
    model = make_pipeline(hours, Ridge()).fit(table, CODES)
    ex = ihml.Explainer(model, read(table, model))
    assert ex.feature("when").kind == "date" and ex.predict() == pytest.approx(model.predict(table))


def test_parquet_keeps_every_type(tmp_path):
    table = pd.DataFrame(
        {
            "whole": [1.0, 2.0],
            "gapped": pd.array([1, None], "Int64"),
            "when": pd.date_range("2024", periods=2, tz="America/New_York", unit="ns"),
            "grade": pd.Categorical(["b", "a"], ["b", "a"], ordered=True),
        }
    )
    (tmp_path / "spark.parquet").mkdir()
    table.to_parquet(tmp_path / "spark.parquet/part-0.parquet")
    for name in ("spark.parquet", "spark.parquet/part-0.parquet"):
        pd.testing.assert_frame_equal(ihml.read_table(tmp_path / name), table)


@pytest.mark.parametrize("ids", [[str(10**17 + 1), ""], ["1E3", "2E3"], ["0x10", "0x11"], ["007", "8"]])
def test_an_id_stays_as_written(read, ids):
    assert read(TABLE[:2].assign(id=ids), RIDGE)["id"][0] == ids[0]


@pytest.mark.parametrize("label", ["", "Average", "Totaal", "合计"])
@pytest.mark.parametrize("kinds", [["sum"], ["mean"], ["sum", "mean"]])
def test_a_total_is_known_by_its_numbers(read, label, kinds):
    totals = TABLE[[*NUMBERS, "spend"]].agg(kinds).round(2).assign(customer=label)
    ex = ihml.Explainer(RIDGE, read(pd.concat([TABLE, totals]), RIDGE), "spend")
    assert list(ex.y) == list(T["spend"]) and "of totals or means" in ex.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        "shop,a,b\nAldi,1,2\nLidl,3,4\nSpar,2,9\nTotal,5,7\n",
        "x,z,y\n-1,-1,4\n1,-1,6\n-1,1,3\n1,1,7\n0,0,5\n",  # a designed experiment ends on its centre
        "a,b\n0,5\n1,5\n0,5\n0,5\n1,5\n",
    ],
)
def test_a_real_last_row_stays(read, text):
    assert len(read(text)) == text.count("\n") - 1


@pytest.mark.parametrize("units", ["-,-,-,-", ",years,EUR,EUR"])
def test_a_row_of_units_is_no_data(read, units):
    header, rest = TABLE.to_csv(index=False).split("\n", 1)
    assert list(read(f"{header}\n{units}\n{rest}", RIDGE)["age"]) == list(T["age"])


def test_three_digits_after_a_mark(read):
    assert list(read('tags,x\n"1,2",1.692\n"3,4",2.250\n')["x"]) == [1.692, 2.25]
    text = "a;b\n1;0\n" + "2;4,321\n" * 9
    with pytest.raises(ihml.IhmlError, match="'b', 4,321 may be"):
        read(text)
    assert read(text, decimal=",")["b"][1] == 4.321


def test_a_workbook_keeps_its_numbers_and_refuses_unsaved_formulas(tmp_path):
    file = tmp_path / "t.xlsx"
    pd.DataFrame({"x": [1.125, "n/a", 3], "z": ["1,5", "2,5", "3"]}).to_excel(file, index=False)
    for options in ({}, {"decimal": ","}):
        assert ihml.read_table(file, **options).fillna(0).to_numpy().tolist() == [
            [1.125, 1.5],
            [0, 2.5],
            [3, 3],
        ]
    workbook = openpyxl.load_workbook(file)
    workbook.active["A3"] = "=A2*2"
    workbook.save(file)
    with pytest.raises(ihml.IhmlError, match="cell A3 holds a formula"):
        ihml.read_table(file)


def test_files_as_other_programs_write_them(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "finder.zip", "w") as archive:
        archive.writestr("t.csv", TABLE.to_csv(index=False))
        archive.writestr("__MACOSX/._t.csv", b"\0\5")
    from_r = ",".join(TABLE) + "\n" + TABLE.to_csv(header=False)
    for table in (
        ihml.read_table(tmp_path / "finder.zip", RIDGE),
        read(from_r, RIDGE),
        read(TABLE.assign(unused="01/02/2024"), RIDGE),
    ):
        assert table[NUMBERS].equals(T[NUMBERS])


def catboost_for(levels, y=CODES):
    table = pd.DataFrame({"size": np.arange(len(y)) % 7, "kind": levels})
    model = CatBoostRegressor(20, cat_features=["kind"], verbose=0, allow_writing_files=False, thread_count=1)
    return model.fit(table, y), table


@pytest.mark.parametrize(
    ("trained", "written"),
    [
        (["Zürich", "New York", "true"], ["Zu\u0308rich", "New\u00a0York", "TRUE"]),
        (["2024-01-15", "2024-02-15", "2024-03-15"], ["15.01.2024", "15.02.2024", "15.03.2024"]),
    ],
)
def test_levels_that_another_program_has_respelt(read, trained, written):
    boosted, table = catboost_for(np.array(trained)[CODES])
    encode = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["kind"]))
    for model in (boosted, make_pipeline(encode, Ridge()).fit(table, CODES)):
        ex = ihml.Explainer(model, read(table.assign(kind=np.array(written)[CODES]), model))
        assert ex.predict() == pytest.approx(model.predict(table))


def test_gaps_that_were_filled_outside_catboost_are_asked_about(read):
    model, table = catboost_for(np.array([10, 20, -1])[CODES])
    with pytest.raises(ihml.IhmlError, match="'kind' has a gap in data row 3"):
        read(table.replace(-1, np.nan), model)


def test_the_owners_scores_decide_between_readings_for_both_tables(tmp_path):
    model, table = catboost_for(np.array(["cook", "clerk", "nurse"])[CODES])
    table.loc[:5, "kind"] += " "  # which the owner left as it was
    table.assign(score=model.predict(table)).to_csv(tmp_path / "train.csv", index=False)
    table[:3].to_csv(tmp_path / "test.csv", index=False)
    with pytest.raises(ihml.IhmlError, match="'kind' in two ways"):
        ihml.read_table(tmp_path / "train.csv", model)
    roles = Roles(predictions={id(model): "score"})
    trained = read_for([model], tmp_path / "train.csv", roles, Dialect())
    (later,) = read_for([model], tmp_path / "test.csv", roles, Dialect(), like=trained)
    assert list(trained[0]["kind"]) == list(table["kind"]) and list(later["kind"]) == list(table["kind"][:3])


def test_iso_time_stamps_are_dates(read):
    assert read("when\n2013-05-05T13:00:00Z\n2013-05-06T01:00:00Z\n")["when"].dt.hour.tolist() == [13, 1]
