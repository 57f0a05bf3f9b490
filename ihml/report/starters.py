"""Ways to start: a commented ``report.yml``, copies of the templates, and the case studies."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from ihml.core.errors import IhmlError, require_choice
from ihml.report.chapters import read_template
from ihml.report.comparing import comparison
from ihml.report.resources import BOOK, TEMPLATES
from ihml.report.settings import read_settings


def write_starters(folder: Path, templates: bool) -> list[str]:
    """Write what is not there yet, and say what was done."""
    texts = {folder / "report.yml": Path(__file__).with_name("starter.yml").read_text(encoding="utf-8")}
    if templates:
        import nbformat

        texts[folder / "report.yml"] = texts[folder / "report.yml"].replace("# templates:", "templates:")
        for template in sorted(TEMPLATES.glob("*.py")):
            texts[folder / "templates" / f"{template.stem}.ipynb"] = nbformat.writes(read_template(template))
    if all(file.exists() for file in texts):
        raise IhmlError(f"{folder / 'report.yml'} is there already. Edit it, or name another folder.")
    said = []
    for file, text in texts.items():
        said.append(f"Kept {file}" if file.exists() else f"Wrote {file}")
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, encoding="utf-8")
    return said


def build_demo(name: str, out: Path, quiet: bool, **settings: Any) -> Path:
    """Run a case study's own script in a copy of its folder, and build from its own settings."""
    from ihml.report.run.build import build

    require_choice(
        "case study", name, sorted([*(one.parent.name for one in BOOK.glob("*/fit.py")), "changes"])
    )
    study, script = ("credit", "refit.py") if name == "changes" else (name, "fit.py")
    with tempfile.TemporaryDirectory(prefix="ihml-") as scratch:
        folder = Path(shutil.copytree(BOOK / study, Path(scratch, study)))
        if name == "changes":
            chosen = comparison(folder / "report.yml", folder / "refit.yml", **settings)
        else:
            chosen = read_settings(folder / "report.yml", **settings)
        if not quiet:
            print("Fitting the models", file=sys.stderr)
        fit = subprocess.run(
            [sys.executable, "-X", "utf8", script, folder], cwd=folder, capture_output=True, encoding="utf-8"
        )
        if fit.returncode:
            error = IhmlError(
                f"The {name} models could not be fitted: {fit.stderr.strip().rpartition(chr(10))[2]}"
            )
            error.add_note(fit.stderr)
            raise error
        return build(chosen, out, quiet=quiet)
