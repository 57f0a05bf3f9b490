"""Every public docstring is valid numpydoc, its example runs, and the reference repeats it."""

import doctest
import inspect
import runpy
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import pytest
from numpydoc.docscrape import NumpyDocString
from numpydoc.validate import validate

script = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "docs/make_reference.py")))
DOCUMENTED = script.PUBLIC | {
    f"{name}.{key}": member
    for name, owner in script.PUBLIC.items()
    if inspect.isclass(owner)
    for key, member in script.members(owner).items()
}
OPTIONAL = {"ES01", "SA01"}  # an extended summary, and See Also


@pytest.mark.parametrize("name", DOCUMENTED)
def test_the_docstring_is_valid(name):
    thing, allowed = DOCUMENTED[name], set(OPTIONAL)
    if not script.is_called_by_users(thing):
        allowed |= {"EX01", "PR01"}  # no example, and no parameters of the constructor
    if name not in script.PUBLIC:
        allowed.add("EX01")
    assert [error for error in validate(f"ihml.{name}")["errors"] if error[0] not in allowed] == []
    if name in script.PUBLIC and inspect.isfunction(thing):
        assert NumpyDocString(inspect.getdoc(thing))["Returns"]


@pytest.mark.parametrize("name", [name for name in DOCUMENTED if ">>>" in (DOCUMENTED[name].__doc__ or "")])
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(DOCUMENTED[name]), {}, name, None, 0)
    report = []
    doctest.DocTestRunner(verbose=False).run(example, out=report.append)
    plt.close("all")
    assert not report, "".join(report)


def test_the_reference_is_current():
    assert script.PAGE.read_text("utf-8") == script.reference(), "Run python docs/make_reference.py"
