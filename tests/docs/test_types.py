"""A type checker accepts a user's right calls, and rejects the wrong ones."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
SCRIPT = """
from typing import assert_type

import numpy as np

import ihml
from ihml.text import number

X = np.zeros((4, 2))
ex = ihml.Explainer(object(), X, [0, 1, 0, 1], background=X)
both = [ex, ex.on(X, "target")]
shares = ihml.shapley(both, rows=[0], method="exact")
assert_type(shares, ihml.Shapley)
assert_type(shares.baseline, float | dict[str, float])
shares.plot(kind="waterfall")
local = ihml.lime(ex, rows=X, distance="canberra")
local.fit.head()
assert_type(local.sound, bool)
assert_type(ihml.partial_dependence(both, ("a", "b")).differs_from(ihml.ale(both, "a")), list[str])
ihml.performance(both, reference=both).worded()
ihml.adverse_reasons(ex, 0, "high", background=[1, 2])
number(ihml.agreement(shares, local).overlap)

ihml.shapley(ex, method="exactly")  # arg-type
ihml.shapley(ex, rows="first")  # arg-type
ihml.shapley(X)  # arg-type
ihml.ale(both, "a", scale="logit")  # arg-type
ihml.ale(ex, "a", bin=5)  # call-arg
ihml.Explainer(object(), "houses.csv")  # arg-type
ihml.read_table("houses.csv", decimal=";")  # arg-type
shares.plot(kind="pie")  # arg-type
shares.fit  # attr-defined
"""


def test_mypy_on_a_users_script():
    # A user has none of this project's settings, and sees no errors inside an installed package.
    options = ["--config-file=", "--follow-imports=silent", "--cache-dir=.mypy_cache/user"]
    command = [sys.executable, "-m", "mypy", *options, "-c", SCRIPT]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    found = re.findall(r"^<string>:(\d+): error: .*\[([\w-]+)\]$", done.stdout, re.M)
    lines = enumerate(SCRIPT.splitlines(), 1)
    expected = [(str(place), line.partition("# ")[2]) for place, line in lines if "# " in line]
    assert found == expected, done.stdout + done.stderr
