import argparse
import compileall
import importlib
import re
import warnings
from pathlib import Path

SUITES = ("peers", "untuned", "counterfactuals", "book", "functions", "scale", "verdicts")
ROOT = Path(__file__).parents[1]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)}; default: all")
    parser.add_argument("--write", action="store_true", help="put the tables into the docs")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    # pip compiles the modules that it installs, but not those of an editable install.
    compileall.compile_dir(ROOT / "ihml", quiet=1)
    for suite in arguments.suites or SUITES:
        lines = []
        for cells in importlib.import_module(f"benchmarks.{suite}").table():
            lines.append(f"| {' | '.join(cells)} |" + ("" if lines else "\n" + "| --- " * len(cells) + "|"))
            print(lines[-1], flush=True)
        print()
        if arguments.write:
            place = re.compile(rf"(?<=<!-- {suite} -->\n)(\|.*\n)*")
            page = ROOT / "docs" / ("findings.md" if suite == "verdicts" else "performance.md")
            page.write_text(place.sub("\n".join(lines) + "\n", page.read_text("utf-8")), "utf-8")


main()
