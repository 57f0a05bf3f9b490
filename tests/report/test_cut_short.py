"""A run that does not reach its end replaces nothing, and leaves no process."""

import os
import sys
import time
from contextlib import suppress
from subprocess import PIPE, Popen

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


def wait_for(condition, seconds):
    end = time.monotonic() + seconds
    while not condition() and time.monotonic() < end:
        time.sleep(0.1)
    return condition()


def assert_all_end(processes):
    def is_alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    try:
        assert wait_for(lambda: not any(map(is_alive, processes)), 20)
    finally:
        for process in filter(is_alive, processes):
            process.kill()


@pytest.mark.skipif(sys.platform == "win32", reason="calls the C library's sleep")
def test_a_killed_build(folder):
    (folder / "hang").touch()
    with psutil.Popen([*COMMAND, "report", "-q"], cwd=folder) as build:
        inside = wait_for((folder / "inside").exists, 180)
        children = build.children(recursive=True)
        build.kill()
    assert_all_end(children)
    assert inside


@pytest.mark.skipif(sys.platform == "win32", reason="stops a process by a signal")
def test_a_busy_renderer_ends_with_its_command(tmp_path):
    code = (
        "import sys\nfrom ihml.report.render.process import started_renderer\n"
        "with started_renderer('.', []) as one: print(one.process.pid, flush=True); sys.stdin.read()"
    )
    with Popen([sys.executable, "-c", code], cwd=tmp_path, stdin=PIPE, stdout=PIPE) as command:
        renderer = psutil.Process(int(command.stdout.readline()))
        renderer.suspend()  # so that it cannot notice by itself
        command.kill()
    assert_all_end([renderer])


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
