"""Models whose modules share a name each run their own, and a Word file gets its pictures from files."""

import zipfile

from books import run
from toys import normal_table


def test_two_models_in_one_book(tmp_path):
    table = normal_table(60, 2, 0)
    for rate in (2, 3):
        (tmp_path / f"v{rate}").mkdir()
        (tmp_path / f"v{rate}/prep.py").write_text(f"RATE = {rate}\n")
        (tmp_path / f"v{rate}/m.py").write_text(
            "import prep\ndef predict(X):\n    return prep.RATE * X['x0'] + X['x1']\n"
        )
        table[f"own{rate}"] = rate * table["x0"] + table["x1"]
    table.to_csv(tmp_path / "t.csv", index=False)
    # The build stops unless each model reproduces its column of predictions.
    (tmp_path / "report.yml").write_text(
        "models: {A: 'v2/m.py:predict', B: 'v3/m.py:predict'}\nchapters: [features]\n"
        "data: {train: t.csv, features: [x0, x1], predictions: {A: own2, B: own3}}\n"
    )
    run(tmp_path, "report", "-q", "-o", "out", "--format", "docx")
    with zipfile.ZipFile(tmp_path / "out/report.docx") as word:
        pictures = {word.read(name) for name in word.namelist() if name.endswith(".png")}
        assert str(tmp_path).encode() not in word.read("word/document.xml")
    figures = {file.read_bytes() for file in tmp_path.glob("out/figures/*.png")}
    assert figures and figures <= pictures
