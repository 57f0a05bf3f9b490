"""Ask a model which reading of each column it recognises.

A model that keeps no levels still shows which it knows: their rows predict otherwise than an invented level
does.
"""

from collections.abc import Callable, Iterator, Mapping

import numpy as np
import pandas as pd

from ihml.core.errors import IhmlError
from ihml.core.rows import Bools, Floats, Ints
from ihml.inputs.readings import OF_TEXT, Readings

Ask = Callable[[pd.DataFrame], Floats | Exception]

INVENTED = ("qzj", "Xwvk never seen")
MOST_SINGLE_CHANGES = 200
CLOSER = 0.1  # readings that leave only this share of the distance to the owner's scores are the owner's


class Survey:
    """Asks a model about the open columns of a table, one at a time."""

    def __init__(
        self, ask: Ask, settled: pd.DataFrame, columns: Mapping[str, Readings], scores: Floats | None
    ) -> None:
        """``settled`` has every input, the open ones as placeholders. ``scores`` are the owner's own."""
        self.ask, self.settled, self.columns, self.scores = ask, settled, columns, scores
        self.chosen = {name: next(iter(column.candidates)) for name, column in columns.items()}

    def run(self) -> dict[str, str]:
        """The name of each open column's reading."""
        doubtful = [name for name, column in self.columns.items() if len(column.candidates) > 1]
        if not doubtful:
            return self.chosen
        rows = np.unique(np.concatenate([self.columns[name].rows for name in doubtful]))
        start = next((one for one in self._starts(doubtful) if not fails(self._answer(rows, one))), None)
        if start is None:
            for name in doubtful:  # dates that stayed text may be the cause
                self.columns[name].reader.dates(self.columns[name].column)
            return self.chosen  # the explainer says on which row the model fails
        self.chosen = start
        doubts = [doubt for name in doubtful if (doubt := self._choose(name))]
        if self.scores is not None:  # they will be checked on every row
            return self._by_scores(self.scores[rows, None], rows, doubtful)
        if doubts:
            raise IhmlError(doubts[0])
        return self.chosen

    def _starts(self, doubtful: list[str]) -> Iterator[dict[str, str]]:
        """Readings of the whole table, until the model accepts one."""
        options = {name: self.columns[name].candidates for name in doubtful}
        wordy = [name for name in doubtful if options[name][self.chosen[name]].dtype.kind == "O"]
        changes: list[dict[str, str]] = [{}]
        for names in (wordy, doubtful):
            for wanted in (("number",), ("number", "date"), *((one,) for one in OF_TEXT[1:])):
                changes.append({name: one for name in names for one in wanted if one in options[name]})
        changes += [{name: one} for name in doubtful for one in options[name]][:MOST_SINGLE_CHANGES]
        starts = {tuple((self.chosen | change).values()): self.chosen | change for change in changes}
        return iter(starts.values())

    def _answer(
        self, rows: Ints, chosen: Mapping[str, str], invented: Mapping[str, str] = {}
    ) -> Floats | Exception:
        table = {name: values.take(rows) for name, values in self.settled.items()}
        for name, column in self.columns.items():
            table[name] = column.fed(column.candidates[chosen[name]].take(rows))
        table |= {name: pd.Series(level, rows) for name, level in invented.items()}
        return self.ask(pd.DataFrame(table).reset_index(drop=True))

    def _choose(self, name: str) -> str | None:
        """Settle on a reading, and say what doubt is left."""
        column, rows = self.columns[name], self.columns[name].rows
        unknown = self._answer(rows, self.chosen, {name: INVENTED[0]})
        if fails(unknown) and column.candidates[self.chosen[name]].equals(column.usual):
            return None
        # A model that tells two invented levels apart reads their letters, and has no levels.
        has_levels = not differ(unknown, self._answer(rows, self.chosen, {name: INVENTED[1]})).any()
        answers = {one: self._answer(rows, self.chosen | {name: one}) for one in column.candidates}
        answers = {one: answer for one, answer in answers.items() if not fails(answer)}
        if not answers:
            return None
        filled = {one: column.candidates[one].take(rows).notna().to_numpy() for one in answers}

        def recognised(reading: str) -> int:
            """Any imputer answers to a gap, so a row proves nothing if it predicts as it does with one."""
            own = (filled[one] | differ(answers[reading], answers[one]) for one in answers)
            return int(
                np.all([differ(answers[reading], unknown), ~column.merges(reading), *own], axis=0).sum()
            )

        known = {one: recognised(one) if has_levels else 0 for one in answers}
        best, *others = (one for one in answers if known[one] == max(known.values()))
        # Where it makes no difference to the model, a reader is better served by numbers and dates.
        alike = (one for one in answers if not differ(answers[one], answers[best]).any())
        self.chosen[name] = next((one for one in alike if column.candidates[one].equals(column.usual)), best)
        if not known[best]:
            return None
        for other in others:
            if (parted := differ(answers[other], answers[best]) & filled[best]).any():
                return two_ways(column, rows[parted.argmax()], best, other)
        takes_levels = column.column.expected and column.column.expected.kind == "level"
        if (
            takes_levels
            and not filled[best].all()
            and not differ(answers[best], unknown)[~filled[best]].any()
        ):
            return (
                f"The column {name!r} has a gap in data row {rows[filled[best].argmin()] + 1}. The model "
                "takes no gaps, and does not know what stood in their place in training. Fill them as was "
                f"done then, or pass them as empty text, with data.types: {{{name}: {best}}}."
            )
        return None

    def _by_scores(self, scores: Floats, rows: Ints, doubtful: list[str]) -> dict[str, str]:
        """The owner's scores overrule the model's own signs, where some readings come far closer to them."""

        def distance(chosen: dict[str, str]) -> float:
            answer = self._answer(rows, chosen)
            return np.inf if isinstance(answer, Exception) else np.nanmean(abs(answer - scores), axis=0).min()

        closest, start = self.chosen, distance(self.chosen)
        if not start > 1e-6 * np.nanmean(abs(scores)):
            return closest
        for name in doubtful:
            closest = min(
                [closest, *(closest | {name: one} for one in self.columns[name].candidates)], key=distance
            )
        return closest if distance(closest) < CLOSER * start else self.chosen


def two_ways(column: Readings, row: int, *readings: str) -> str:
    name = column.column.name
    ways = " or ".join(f"{one} ({column.candidates[one].tolist()[row]!r})" for one in readings)
    return (
        f"The model takes the column {name!r} in two ways, and predicts otherwise for each: data row "
        f"{row + 1} as {ways}. Say how it was read for training, as in data.types: "
        f"{{{name}: {readings[0]}}}."
    )


def fails(answer: Floats | Exception) -> bool:
    return isinstance(answer, Exception)


def differ(first: Floats | Exception, second: Floats | Exception) -> Bools:
    """By row. A failure differs from everything."""
    if isinstance(first, Exception) or isinstance(second, Exception):
        return np.ones(1, dtype=bool)
    return np.any(~np.isclose(first, second, rtol=1e-9, atol=1e-12 * np.abs(first).max()), axis=1)
