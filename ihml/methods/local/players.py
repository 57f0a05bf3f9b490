"""Who shares in a prediction: each of the model's columns, or a named group of them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ihml.core.errors import IhmlError
from ihml.core.privacy import GROUP
from ihml.core.rows import Ints, Rows
from ihml.explainer import Explainer
from ihml.methods.method import feature_groups


class Players(NamedTuple):
    names: tuple[str, ...]
    of_column: Ints  # each column's place among the names

    def values(self, cases: Rows) -> pd.DataFrame:
        """A column for each player. A group has no value of its own."""
        if self.names == cases.names:
            return cases.frame
        members = pd.Series(cases.names).groupby(self.of_column).agg(list)
        return pd.DataFrame(
            {
                name: cases.frame[name] if own == [name] else GROUP
                for name, own in zip(self.names, members, strict=True)
            },
            cases.frame.index,
        )


def players_of(ex: Explainer, groups: Mapping[str, Sequence[Any]] | None) -> Players:
    """In the order of the columns, so that an exposure comes last."""
    player: dict[str, str] = {}
    for name, members in feature_groups(ex, groups).items():
        if name == ex.exposure:
            raise IhmlError(f"The group {name!r} has the name of the exposure. Rename the group.")
        for member in members:
            if player.setdefault(member, name) != name:
                raise IhmlError(
                    f"{member!r} is in the groups {player[member]!r} and {name!r}. Keep it in one."
                )
    of_column, names = pd.factorize(
        np.array([player.get(one, one) for one in ex.model.columns], dtype=object)
    )
    return Players(tuple(names), of_column)
