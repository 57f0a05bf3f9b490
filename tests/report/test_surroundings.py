"""A build is the same whatever surrounds it, and leaves its surroundings as they were."""

import os
import resource
import shutil
import subprocess
import sys
import time

import joblib
import pytest
from books import contents, run
from kinds import NUMBERS, T
from sklearn.linear_model import Ridge

REPORT = ["report", "-c", "settings.yml"]


@pytest.fixture
def folder(tmp_path):
    joblib.dump(Ridge().fit(T[NUMBERS], T["spend"]), tmp_path / "model.joblib")
    T.to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "settings.yml").write_text(
        "models: model.joblib\ndata: {train: data.csv, target: spend}\nchapters: [performance]\n"
    )
    return tmp_path


def test_the_same_bytes_under_another_style_clock_and_console(folder):
    run(folder, *REPORT, "--format", "docx")
    (folder / "matplotlibrc").write_text("figure.facecolor: black\nfont.style: italic\nxtick.direction: in\n")
    (folder / "docutils.conf").write_text("[html writers]\ntable_style: borderless\n")
    other = os.environ | {"TZ": "Asia/Tokyo", "PYTHONIOENCODING": "cp1252"}
    assert r"\u0141ukasz" in run(folder, *REPORT, "--format", "docx", "-o", "Łukasz", env=other).stdout
    assert contents(folder / "Łukasz") == contents(folder / "report")


def test_a_script_runs_in_the_users_folder_and_its_log_stays_there(folder):
    (folder / "serve.py").write_text(
        "import joblib\nfitted = joblib.load('model.joblib')\n"
        "def model(rows):\n    rows.to_csv('scoring.log')\n    return fitted.predict(rows)\n"
    )
    run(folder, *REPORT, "serve.py:model", "--features", ",".join(NUMBERS))
    assert (folder / "scoring.log").exists() and not list((folder / "report").rglob("*.log"))


def test_inputs_inside_the_report_outlive_a_rebuild_and_only_then(folder):
    run(folder, *REPORT, "--keep-inputs")
    kept = contents(folder / "report/inputs")
    os.symlink(folder / "report", folder / "Report")  # a second spelling, as where a disk ignores case
    run(folder, *REPORT, "Report/inputs/model.joblib", "Report/inputs/data.csv")
    assert contents(folder / "report/inputs") == kept
    assert "Not part of" not in run(folder, "verify", "report").stdout
    run(folder, *REPORT)
    assert not (folder / "report/inputs").exists()


def test_inputs_whose_names_differ_in_case_are_kept_apart(folder):
    shutil.copy(folder / "data.csv", folder / "Data.csv")
    run(folder, *REPORT, "--keep-inputs", "--test", "Data.csv")
    assert len({name.lower() for name in contents(folder / "report/inputs")}) == 3


def test_a_killed_build_leaves_no_copy_of_the_table(folder):
    (folder / "wait.py").write_text("import time; open('running', 'w'); time.sleep(60)")
    (folder / "tmp").mkdir()
    code = (
        "import ihml; table = ihml.read_table('data.csv').assign(owner='Ysolde')\n"
        "ihml.build_report(ihml.Explainer(ihml.load_model('model.joblib'), table), chapters=['wait.py'])"
    )
    variables = os.environ | {"TMPDIR": str(folder / "tmp")}
    with subprocess.Popen([sys.executable, "-c", code], cwd=folder, env=variables) as build:
        while not (folder / "running").exists():
            assert build.poll() is None
            time.sleep(0.1)
        build.kill()
    assert [name for name, content in contents(folder).items() if b"Ysolde" in content] == []


def test_a_named_check_that_cannot_run_fails_the_gate(folder):
    said = run(folder, *REPORT, "--fail-on", "overfitting", status=3).stderr
    assert "overfitting has not passed. Not run, because no test table" in said
    said = subprocess.run(
        [sys.executable, "-m", "ihml", *REPORT, "--fail-on", "any"],
        cwd=folder,
        capture_output=True,
        text=True,
    ).stderr
    assert "do not count: overfitting, drift, directions, groups, overlap." in said


@pytest.mark.parametrize(
    ("cap", "message"), [(10**9, "Memory is capped at 1.0 GB"), (10**11, "ran out of memory")]
)
def test_too_little_memory_is_named(folder, cap, message):
    (folder / "greedy.py").write_text("bytearray(10**12)")
    (folder / "settings.yml").write_text(
        "models: model.joblib\ndata: {train: data.csv}\nchapters: [greedy.py]"
    )
    done = run(
        folder, *REPORT, status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    )
    assert message in done.stderr
