"""A file as people save it reads as the clean one does, or gets a message that names the cause."""

import gzip
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kinds import FEATURES, T, encoded
from sklearn.linear_model import Ridge

import ihml
from ihml.inputs.columns import Dialect, Roles
from ihml.inputs.tables import read_for

TABLE = (
    T[[*FEATURES, "spend"]].replace("gold", "Göld").assign(day=pd.date_range("2024-01-01", periods=len(T)))
)
MODEL = encoded(Ridge()).fit(TABLE[FEATURES], TABLE["spend"])
CLEAN = TABLE.to_csv(index=False)


def read(tmp_path, content, name="data.csv", **options):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    (table,) = read_for([MODEL], tmp_path / name, Roles(target="spend", others=["day"]), Dialect(**options))
    return table[list(TABLE)]


def text(table=TABLE, **options):
    return table.to_csv(index=False, **options)


def amounts(form, swap=",."):
    marks = str.maketrans(",.", swap)
    return TABLE.assign(spend=[form.format(amount).translate(marks) for amount in TABLE["spend"]])


SAVED = {
    "clean": CLEAN,
    "tabs": text(sep="\t"),
    "semicolons and decimal commas": text(sep=";", decimal=","),
    "thousands": text(amounts("{:,.2f}")),
    "thousands with points": text(amounts("{:,.2f} €", ".,"), sep=";", decimal=","),
    "thousands with spaces": text(amounts("{:,.2f}", "\u00a0,"), sep=";", decimal=","),
    "dollars": text(amounts("${:,.2f}")),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": text(sep="\t").encode("utf-16"),
    "titles": f"Customers, by plan\nExported today,,,,\n\n{CLEAN}",
    "empty rows": CLEAN.replace("\n", "\n,,,,\n\n", 5),
    "total and note": f"{CLEAN}Total,7,8,9,\n\nSource: the ledger\n",
    "repeated header": text(TABLE[:9]) + text(TABLE[9:]),
    "index and other columns": TABLE.assign(name="x")[["name", *TABLE.columns[::-1]]].to_csv(),
    "header spelling": text(TABLE.rename(columns=lambda name: f" {name.upper()} ")),
    "day first": text(date_format="%d/%m/%Y"),
    "month first": text(date_format="%m/%d/%y"),
    "dotted dates": text(date_format="%d.%m.%Y"),
    "named months": text(date_format="%d-%b-%Y"),
}


@pytest.mark.parametrize("form", SAVED)
def test_the_table_is_the_same(form, tmp_path):
    pd.testing.assert_frame_equal(read(tmp_path, SAVED[form]), TABLE, check_dtype=False, check_exact=True)


def test_every_format_gives_the_same_values(tmp_path):
    clean = read(tmp_path, gzip.compress(CLEAN.encode()), "data.csv.gz")
    TABLE.set_index("day").to_parquet(tmp_path / "a.parquet")
    TABLE.to_feather(tmp_path / "a.feather")
    with pd.ExcelWriter(tmp_path / "a.xlsx") as workbook:
        pd.DataFrame({"Notes": ["none"]}).to_excel(workbook, sheet_name="Read me")
        TABLE.to_excel(workbook, sheet_name="Data", startrow=2, startcol=1, index=False)
    for file in tmp_path.glob("a.*"):
        pd.testing.assert_frame_equal(
            read(tmp_path, file.read_bytes(), file.name), clean, check_exact=True, check_dtype=False
        )


@pytest.mark.parametrize("delimiter", ",\t")
def test_three_decimals_are_no_thousands(delimiter, tmp_path):
    eighths = ["1.125", "2.375", "3.625", "4.875", "5.125", "7"]
    (tmp_path / "a.csv").write_text("\n".join(f"{one}{delimiter}a" for one in ["x", *eighths]))
    assert ihml.read_table(tmp_path / "a.csv")["x"].tolist() == list(map(float, eighths))


def test_a_small_file_reserves_little_memory(tmp_path):
    tracemalloc.start()
    read(tmp_path, CLEAN)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**8


def test_levels_survive_and_gaps_stay_gaps(tmp_path):
    table = read(tmp_path, "plan,age,monthly fee,spend,day\nNone,NA,1,1,\n01,,2,#N/A,\nNA,3,3,3,\n,4,4,4,\n")
    assert table["plan"].fillna("gap").tolist() == ["None", "01", "gap", "gap"]
    assert table["age"].isna().tolist() == [True, True, False, False]
    (tmp_path / "alone.csv").write_text("region,code,size\nNA,01,1\nNone,02,\n,03,2\n")
    alone = ihml.read_table(tmp_path / "alone.csv").astype(object).fillna("gap")
    assert alone.to_dict("list") == {
        "region": ["NA", "None", "gap"],
        "code": ["01", "02", "03"],
        "size": [1, "gap", 2],
    }


@pytest.mark.parametrize(
    ("content", "message", "option"),
    [
        (
            text(TABLE[:9], date_format="%d/%m/%Y"),
            "'day', dates such as 01/01/2024",
            {"date_format": "%d/%m/%Y"},
        ),
        ("plan;age;monthly fee;spend;day\n01;3;1.500;2;\n", "'monthly fee', 1.500 may be", {"decimal": ","}),
        (CLEAN.replace(",4", ",about 4", 1), "must hold numbers, but data row", None),
        (text(TABLE.assign(age="12%")), "without the percent sign", None),
        (CLEAN.replace("\n01,", "\n01,,", 1), "does not have the header's 5 cells", None),
        (CLEAN[:-15], "does not have the header's 5 cells", None),
        (text(TABLE.assign(Age=1).rename(columns={"Age": "age"})), "more than one column named 'age'", None),
        ("", "is empty", None),
        (text(TABLE[:0]), "has no rows", None),
        (b"PAR1 cut short", "cannot be read", None),
    ],
)
def test_what_is_unclear_is_named(content, message, option, tmp_path):
    with pytest.raises(ihml.IhmlError, match=message):
        read(tmp_path, content)
    if option:
        table = read(tmp_path, content, **option)
        assert table["monthly fee"][0] == 1500 if "decimal" in option else table["day"][1].day == 2


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.floats(-1e15, 1e15) | st.just(np.nan), min_size=1, max_size=20), st.sampled_from(".,"))
def test_floats_come_back_to_the_last_bit(tmp_path_factory, values, mark):
    file = tmp_path_factory.getbasetemp() / "floats.csv"
    pd.DataFrame({"x": values, "half": 0.5}).to_csv(file, sep=";", decimal=mark, index=False)
    np.testing.assert_array_equal(ihml.read_table(file)["x"].to_numpy(dtype=float), values)
