"""Whatever goes wrong, the message names the cause and the earlier report stays whole."""

import resource
import shutil
import signal
import subprocess
import time

import joblib
import psutil
import pytest
from books import COMMAND, contents, run
from kinds import FEATURES, T, encoded
from sklearn.linear_model import Ridge

REPORT = ["report", "-c", "report.yml"]
SETTINGS = "models: model.joblib\ndata: {train: data.csv, target: spend}\nchapters: [idea, own.py]\n"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    joblib.dump(encoded(Ridge()).fit(T[FEATURES], T["spend"]), folder / "model.joblib")
    joblib.dump(encoded(Ridge()), folder / "unfitted.joblib")
    T.to_csv(folder / "data.csv", index=False)
    T.drop(columns="age").to_csv(folder / "short.csv", index=False)
    (folder / "report.yml").write_text(SETTINGS)
    (folder / "own.py").write_text("print('mine')")
    run(folder, *REPORT)
    (folder / "report/notes.txt").write_text("the reader's own")
    return folder


@pytest.fixture
def folder(built, tmp_path):
    """A copy with a report in it, which must be as it was after the test, with no process left."""
    copy = shutil.copytree(built, tmp_path / "copy")
    yield copy
    assert contents(copy / "report") == contents(built / "report")
    assert not [one for one in psutil.process_iter(["cwd"]) if str(one.info["cwd"]).startswith(str(copy))]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["lost.joblib", "data.csv"], "There is no model file"),
        (["--target", "spent"], "no target column 'spent'. Did you mean 'spend'?"),
        (["model.joblib", "short.csv"], "needs the column 'age'"),
        (["unfitted.joblib", "data.csv"], "not fitted. Call its fit method"),
        (["--audience", "board"], "audience must be 'documentation', 'review' or 'teaching'"),
        (["--rows", "999"], "There is no row 999"),
        (["--fail-on", "leek"], "no check 'leek'. Did you mean 'leak'?"),
    ],
)
def test_bad_input(folder, arguments, message):
    assert message in run(folder, *REPORT, *arguments, status=1).stderr


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("report.yml", f"{SETTINGS}titel: x", "no setting 'titel'. Did you mean 'title'?"),
        ("report.yml", f"{SETTINGS}version: 2", "Upgrade ihml"),
        ("own.py", "# %% [markdown]\n# ![A plan](lost.png)", "could not be rendered"),
        ("own.py", "1 / 0", "chapter 'own', in the cell that starts `1 / 0`, failed with ZeroDivisionError"),
        ("own.py", "import os; os._exit(1)", "the kernel died"),
        ("own.py", "open('/dev/full', 'wb', 0).write(b'x')", "No space left on device. Free some space"),
    ],
)
def test_bad_settings_and_chapters(folder, file, text, message):
    (folder / file).write_text(text)
    assert message in run(folder, *REPORT, status=1).stderr


def test_a_disk_that_fills_while_the_pages_are_written(folder):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    assert "File too large" in run(folder, *REPORT, status=1, preexec_fn=little_room).stderr


def test_a_second_build_is_turned_away_and_ctrl_c_cleans_up(folder):
    (folder / "own.py").write_text(f"import time; open({str(folder / 'running')!r}, 'w'); time.sleep(600)")
    with subprocess.Popen(
        [*COMMAND, *REPORT],
        cwd=folder,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as first:
        while not (folder / "running").exists():
            assert first.poll() is None
            time.sleep(0.1)
        second = subprocess.run([*COMMAND, *REPORT], cwd=folder, capture_output=True, text=True)
        first.send_signal(signal.SIGINT)
        assert first.communicate()[1].endswith("Interrupted. Any earlier report is as it was.\n")
    assert first.returncode == 130
    assert second.returncode == 1 and "Another build is writing" in second.stderr


def test_a_rebuild_keeps_the_readers_file(folder):
    run(folder, *REPORT)


def test_edited_and_foreign_files_are_never_overwritten(folder):
    edited = shutil.copytree(folder / "report", folder / "edited")
    (edited / "own.html").write_text("mine")
    assert "'own.html'" in run(folder, *REPORT, "-o", edited, status=1).stderr
    assert (edited / "own.html").read_text() == "mine"
    assert "not written by ihml" in run(folder, *REPORT, "-o", ".", status=1).stderr
