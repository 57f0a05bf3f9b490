"""How a book was made: its inputs, engines, sample sizes, settings and versions."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from ihml.results.base import Result
from ihml.core.wording import counted, listed
from ihml.report.folder.manifest import versions
from ihml.report.scope import Scope

# Files are listed with their hashes, and statements have a chapter. The others change no number.
UNLISTED = {"version", "models", "predict", "statements", "chapters", "templates", "train", "test", "display"}
UNLISTED |= {"formats", "n_jobs", "scheduler", "keep_inputs", "fail_on"}


class Provenance(Scope):
    def show_making(self, result: Result) -> None:
        """One line on how far a result rests on sampling."""
        rows = counted(result.rows_used, "row")
        if result.exact:
            self.styled("aside", "These numbers are exact, and rest on %s.", rows)
        else:
            sizes = listed([rows, *sample_sizes(result.samples)])
            self.styled("aside", "These numbers involve random draws (seed %s): %s.", result.seed, sizes)

    def show_inputs(self) -> None:
        lines = [[one.role.capitalize(), one.name, one.sha256[:16]] for one in self.study.inputs]
        frame = pd.DataFrame(lines, columns=["Input", "Name", "SHA-256"])
        self.show_table("inputs", frame, "The inputs. Their hashes are given in full in manifest.json.")

    def show_engines(self) -> None:
        for ex in self.explainers:
            self.write("**%s** is served by the %s engine. %s", ex.name, ex.engine.name, ex.engine.reason)

    def show_samples(self) -> None:
        made = self.records.get("samples", {})
        lines = [
            (
                how.pop("method"),
                "Exact" if how.pop("exact") else "Sampled",
                how.pop("rows"),
                sample_sizes(how),
            )
            for how in map(dict, made.values())
        ]
        cells = dict.fromkeys((name, kind, f"{rows:,}", "; ".join(more)) for name, kind, rows, more in lines)
        frame = pd.DataFrame(list(cells), columns=["Method", "Result", "Rows", "Other sample sizes"])
        if len(frame):
            caption = f"Every sample size. All random draws come from the seed {self.ex.seed}."
            self.show_table("samples", frame, caption)

    def show_settings(self) -> None:
        lines = list(flattened(self.settings.model_dump(exclude_defaults=True)))
        if lines:
            caption = "The settings that differ from the defaults. They are all in report.yml."
            self.show_table("settings", pd.DataFrame(lines, columns=["Setting", "Value"]), caption)

    def show_versions(self) -> None:
        self.say(f"Built with {listed((f'{name} {version}' for name, version in versions().items()), 20)}.")


def sample_sizes(sizes: Mapping[str, int]) -> list[str]:
    return [f"{size:,} {name}" for name, size in sizes.items()]


def flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in settings.items():
        if key in UNLISTED and prefix in ("", "data."):
            continue
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, ", ".join(map(str, value)) if isinstance(value, list) else str(value)
