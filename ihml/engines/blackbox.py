"""The engine for any model: build the hybrid rows and call it."""

import numpy as np
import pandas as pd

from ..models.model import Model
from ..rows import Bools, Floats, Ints, Rows
from .base import Engine, Output

CELLS_PER_BATCH = 4_000_000


class BlackBox(Engine):
    name = "black box"

    def __init__(self, model: Model) -> None:
        super().__init__(model.columns)
        self.model = model

    def predict(self, rows: Rows, out: Output) -> Floats:
        return self.model(rows.frame, out.scale)[:, out.columns]

    def mix(
        self, rows: Rows, donors: Rows, row: Ints, donor: Ints, masks: Bools, mask: Ints, out: Output
    ) -> Floats:
        step = CELLS_PER_BATCH // len(self.columns)
        answers = []
        for start in range(0, len(row), step):
            part = slice(start, start + step)
            columns = {}
            for j, name in enumerate(self.columns):
                pool, index = rows.frame[name], row[part]
                if masks[:, j].any():
                    pool = pd.concat([pool, donors.frame[name]])
                    index = np.where(masks[mask[part], j], len(rows) + donor[part], index)
                columns[name] = pool.take(index).reset_index(drop=True)
            answers.append(self.predict(Rows(pd.DataFrame(columns)), out))
        return np.concatenate(answers)
