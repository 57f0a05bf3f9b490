"""lifelines' regression models."""

from typing import Any

from ihml.adapters.base import Adapter, Meaning


class Lifelines(Adapter):
    library = "lifelines"

    @property
    def method(self) -> str:
        """Cox models have a hazard that is proportional; the others, a median time."""
        return "predict_partial_hazard" if hasattr(self.model, "predict_partial_hazard") else "predict_median"

    def meaning(self) -> Meaning:
        if self.method == "predict_median":
            return Meaning("score", score="median survival time")
        return Meaning("score", link="log", score="hazard ratio")

    def respond(self, table: Any) -> Any:
        return getattr(self.model, self.method)(table.reset_index(drop=True))
