"""The command line. Each command imports what it needs, so that ``--help`` is instant."""

import contextlib
import gc
import io
import signal
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from ihml import __version__
from ihml.core.errors import IhmlError

FAILED, FLAGGED, INTERRUPTED = 1, 3, 130

app = typer.Typer(
    help="Turn a fitted tabular model and its data into a book that explains the model.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


def argument(text: str) -> Any:
    return typer.Argument(help=text, show_default=False)


Audience = Annotated[str | None, option("NAME", "documentation (default), review or teaching.")]
Formats = Annotated[
    list[str] | None, option("F", "Also write pdf, docx, or the figures as png. Repeatable.", "--format")
]
Predict = Annotated[str | None, option("FILE.py:NAME", "A function predict(model, X) that calls the model.")]
Prepare = Annotated[
    list[str] | None,
    option("FILE", "A fitted step, or file.py:function, applied first. Repeatable, in order."),
]
Title = Annotated[str | None, option("TEXT", "The book's title.")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Show no progress.")]
Traceback = Annotated[bool, typer.Option("--traceback", help="Show where an error arose.")]


@contextlib.contextmanager
def plain_errors(with_traceback: bool = False) -> Iterator[None]:
    """End on a message and an exit code. SIGTERM and SIGHUP clean up as Ctrl-C does."""
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        import logging

        logging.getLogger("asyncio").disabled = True  # at exit it would report the task that was cut short
        typer.echo("Interrupted. Any earlier report is as it was.", err=True)
        raise typer.Exit(INTERRUPTED) from None
    except (IhmlError, OSError) as error:
        if with_traceback:
            traceback.print_exception(error)
        flagged = type(error).__name__ == "ChecksFlagged"
        typer.echo(error if flagged else f"Error: {error}", err=True)
        raise typer.Exit(FLAGGED if flagged else FAILED) from None


def split(values: list[str] | None) -> list[str] | None:
    """A repeatable option's values, each of which may be a list with commas."""
    return [part.strip() for value in values for part in value.split(",")] if values else None


def show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"ihml {__version__}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def report(
    model: Annotated[str | None, argument("A saved model, bundle.pkl:key, or file.py:name.")] = None,
    data: Annotated[str | None, argument("The table: CSV, Parquet, Feather or xlsx.")] = None,
    target: Annotated[str | None, option("COLUMN", "The column that the model predicts.")] = None,
    test: Annotated[str | None, option("FILE", "A table of held-out rows.")] = None,
    out: Annotated[Path, option("DIR", "The report's folder (default: report).", "--out", "-o")] = Path(
        "report"
    ),
    config: Annotated[
        Path | None, option("FILE", "A report.yml. Flags override it.", "--config", "-c")
    ] = None,
    title: Title = None,
    audience: Audience = None,
    formats: Formats = None,
    output: Annotated[str | None, option("CLASS", "The class or output to explain.")] = None,
    rows: Annotated[list[str] | None, option("ROWS", "Rows to explain: highest, lowest, positions.")] = None,
    chapters: Annotated[list[str] | None, option("A,B", "Only these chapters, such as summary.")] = None,
    top_features: Annotated[int | None, option("N", "How many features get effect plots.")] = None,
    features: Annotated[list[str] | None, option("A,B", "The model's columns, if it does not say.")] = None,
    predict: Predict = None,
    prepare: Prepare = None,
    id_column: Annotated[str | None, option("COLUMN", "The column that names rows.")] = None,
    time_column: Annotated[str | None, option("COLUMN", "The column that dates rows.")] = None,
    weights: Annotated[str | None, option("COLUMN", "The column of sample weights.")] = None,
    exposure: Annotated[str | None, option("COLUMN", "The column of exposures.")] = None,
    exposure_as: Annotated[str | None, option("HOW", "How it entered the fit: offset or rate.")] = None,
    predictions: Annotated[
        str | None, option("COLUMN", "Your own scores, which ihml must reproduce.")
    ] = None,
    out_of_fold: Annotated[str | None, option("COLUMN", "Your cross-validated predictions.")] = None,
    threshold: Annotated[float | None, option("P", "The probability from which a row is selected.")] = None,
    types: Annotated[
        list[str] | None, option("COLUMN=TYPE", "How a column was read, as in zip=text.")
    ] = None,
    sheet: Annotated[str | None, option("NAME", "The sheet of a workbook.")] = None,
    encoding: Annotated[str | None, option("NAME", "A text file's encoding, such as cp1251.")] = None,
    decimal: Annotated[str | None, option("MARK", "A text file's decimal mark: . or ,")] = None,
    date_format: Annotated[str | None, option("FORM", "The form of its dates, such as %d/%m/%Y.")] = None,
    fail_on: Annotated[
        list[str] | None, option("CHECK", "Exit with 3 unless this check passes; or any.")
    ] = None,
    accept_poor_fit: Annotated[
        bool, typer.Option("--accept-poor-fit", help="Build even if the model looks misread.")
    ] = False,
    keep_inputs: Annotated[bool, typer.Option("--keep-inputs", help="Copy the model and data in.")] = False,
    row_tables: Annotated[bool, typer.Option("--row-tables", help="Export tables of single rows.")] = False,
    effort: Annotated[float | None, option("X", "Multiplies every sample size (default: 1).")] = None,
    n_jobs: Annotated[int | None, option("N", "Cores to use (default: all).")] = None,
    scheduler: Annotated[str | None, option("ADDRESS", "A Dask scheduler for the model calls.")] = None,
    seed: Annotated[int | None, option("N", "The source of every random draw (default: 0).")] = None,
    quiet: Quiet = False,
    traceback: Traceback = False,
) -> None:
    """Write the book for a model and a table."""
    flags = {name: value for name, value in locals().items() if value is not False}
    flags["models"], flags["train"] = flags.pop("model"), flags.pop("data")
    for name in ("formats", "rows", "chapters", "features", "fail_on"):
        flags[name] = split(flags[name])
    flags["prepare"] = prepare or None
    flags["types"] = dict(pair.rpartition("=")[::2] for pair in split(types) or ()) or None
    for name in ("out", "config", "quiet", "traceback"):
        flags.pop(name, None)
    if not (model or config) and Path("report.yml").exists():
        config = Path("report.yml")
    with plain_errors(traceback):
        from ihml.report.run.build import build
        from ihml.report.settings import read_settings

        typer.echo(f"Open {build(read_settings(config, **flags), out, quiet=quiet)}")


@app.command()
def explain(
    id_: Annotated[str | None, option("ID", "The row's value in data.id_column.", "--id")] = None,
    row: Annotated[int | None, option("N", "Or its position, from 0.")] = None,
    data: Annotated[str | None, option("FILE", "Its table, if that is not one of the report's.")] = None,
    assignments: Annotated[
        list[str] | None, option("COLUMN=VALUE", "Also predict with this value. Repeatable.", "--set")
    ] = None,
    config: Annotated[Path, option("FILE", "The settings (default: report.yml).", "--config", "-c")] = Path(
        "report.yml"
    ),
    out: Annotated[Path, option("FILE", "The page (default: case.html).", "--out", "-o")] = Path("case.html"),
    traceback: Traceback = False,
) -> None:
    """Write one self-contained page about one row."""
    with plain_errors(traceback):
        gc.disable()  # the process is short, and most of it is imports
        from ihml.report.run.explain import explain
        from ihml.report.settings import read_settings

        page, answer = explain(read_settings(config), out, id_, row, data, assignments or ())
        if answer:
            typer.echo(answer)
        typer.echo(f"Open {page}")


@app.command()
def compare(
    old: Annotated[Path, argument("The old model's report.yml.")],
    new: Annotated[Path, argument("The new one's. Both are judged on its test tables.")],
    out: Annotated[Path, option("DIR", "The book's folder (default: changes).", "--out", "-o")] = Path(
        "changes"
    ),
    title: Title = None,
    formats: Formats = None,
    movers: Annotated[int | None, option("N", "Name the rows that moved most, with their reasons.")] = None,
    fail_on: Annotated[
        list[str] | None, option("CHECK", "worse: exit with 3 if the new model clearly is.")
    ] = None,
    quiet: Quiet = False,
    traceback: Traceback = False,
) -> None:
    """Write a short book on what changed between two versions of a model."""
    with plain_errors(traceback):
        from ihml.report.comparing import comparison
        from ihml.report.run.build import build

        settings = comparison(
            old, new, title=title, formats=split(formats), movers=movers, fail_on=split(fail_on)
        )
        typer.echo(f"Open {build(settings, out, quiet=quiet)}")


@app.command()
def demo(
    name: Annotated[str, argument("ames, bike, credit or changes.")],
    out: Annotated[
        Path | None, option("DIR", "The report's folder (default: ihml-NAME).", "--out", "-o")
    ] = None,
    audience: Audience = None,
    formats: Formats = None,
    quiet: Quiet = False,
    traceback: Traceback = False,
) -> None:
    """Fit a case study's models and write its book."""
    with plain_errors(traceback):
        from ihml.report.starters import build_demo

        page = build_demo(name, out or Path(f"ihml-{name}"), quiet, audience=audience, formats=split(formats))
        typer.echo(f"Open {page}")


@app.command()
def init(
    folder: Annotated[Path, argument("Where to write (default: here).")] = Path(),
    templates: Annotated[bool, typer.Option("--templates", help="Also copy the chapters, to edit.")] = False,
) -> None:
    """Write a commented report.yml."""
    with plain_errors():
        from ihml.report.starters import write_starters

        typer.echo("\n".join(write_starters(folder, templates)))


@app.command()
def verify(
    folder: Annotated[Path, argument("The report's folder.")],
    model: Annotated[
        list[str] | None, option("FILE", "Rebuild from this model. Repeatable, in order.")
    ] = None,
    data: Annotated[
        list[str] | None, option("FILE", "Rebuild from this table. For a comparison, old and new.")
    ] = None,
    test: Annotated[list[str] | None, option("FILE", "Its test table. Repeatable, in order.")] = None,
    predict: Annotated[
        list[str] | None, option("FILE.py:NAME", "The function that calls the model; likewise.")
    ] = None,
    prepare: Prepare = None,
    quiet: Quiet = False,
    traceback: Traceback = False,
) -> None:
    """Check a report against its manifest and, given the inputs, against a rebuild."""
    with plain_errors(traceback):
        from ihml.report.folder.verify import Given, verified

        problems, remarks = verified(
            folder, Given(model or [], data or [], test or [], predict or [], prepare or []), quiet
        )
    typer.echo("\n".join([*problems, *remarks]))
    raise typer.Exit(FAILED if problems else 0)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console may lack a letter of a path or a name
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="ihml")
