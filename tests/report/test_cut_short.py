"""A run that does not reach its end replaces nothing, and leaves no process."""

import os
import sys
import time

import psutil
import pytest
from books import COMMAND, contents, run
from toys import normal_table

from ihml import IhmlError
from ihml.report.folder.staging import replace_file

MODEL = """import ctypes, os, sys
def predict(X):
    if len(X) > 200 and os.path.exists("exit"):
        sys.exit()
    if len(X) > 200 and os.path.exists("hang"):
        open("inside", "w").close()
        ctypes.PyDLL(None).sleep(60)  # keeps the GIL
    return X["x0"] + X["x1"]
"""


@pytest.fixture
def folder(tmp_path):
    normal_table(100, 2, 0).to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "m.py").write_text(MODEL)
    (tmp_path / "report.yml").write_text(
        "models: m.py:predict\ndata: {train: t.csv, features: [x0, x1]}\nchapters: [features]\n"
    )
    return tmp_path


def test_a_model_that_exits(folder):
    run(folder, "report", "-q", "-o", "out")
    before = contents(folder / "out")
    (folder / "exit").touch()
    for command in (["report", "-q", "-o", "out"], ["explain", "--row", 0]):
        assert "sys.exit()" in run(folder, *command, status=1).stderr
    assert contents(folder / "out") == before


@pytest.mark.skipif(sys.platform == "win32", reason="calls the C library's sleep")
def test_a_killed_build(folder):
    def wait_for(condition, seconds):
        end = time.monotonic() + seconds
        while not condition() and time.monotonic() < end:
            time.sleep(0.1)
        return condition()

    def alive():
        return [one for one in children if one.is_running() and one.status() != psutil.STATUS_ZOMBIE]

    (folder / "hang").touch()
    with psutil.Popen([*COMMAND, "report", "-q"], cwd=folder) as build:
        inside = wait_for((folder / "inside").exists, 90)
        children = build.children(recursive=True)
        build.kill()
    try:
        assert inside and wait_for(lambda: not alive(), 20)
    finally:
        for child in alive():
            child.kill()


def test_a_page_that_cannot_be_written(tmp_path, monkeypatch):
    def fills_up(file, content):
        file.write_text("half")
        raise OSError(28, "No space left on device")

    replace_file(tmp_path / "case.html", b"whole")
    monkeypatch.setattr(type(tmp_path), "write_bytes", fills_up)
    with pytest.raises(IhmlError, match="No space left"):
        replace_file(tmp_path / "case.html", b"other")
    assert os.listdir(tmp_path) == ["case.html"] and (tmp_path / "case.html").read_text() == "whole"


def test_explain_stops_at_the_end_of_the_chapter(folder):
    (folder / "mine").mkdir()
    (folder / "mine/cases.py").write_text(
        "# %%\nimport ihml\nbook = ihml.open_book(config)\nbook.end_chapter('Not for this model')\n"
        "# %%\nbook.say('Later cell')\n"
    )
    with (folder / "report.yml").open("a") as file:
        file.write("templates: mine\n")
    run(folder, "explain", "--row", 0)
    page = (folder / "case.html").read_text("utf-8")
    assert "Not for this model" in page and "Later cell" not in page
