"""scikit-survival, whose models give a risk score or a time."""

from ihml.adapters.base import Meaning
from ihml.adapters.sklearn import Sklearn


class Sksurv(Sklearn):
    def meaning(self) -> Meaning:
        # Its own `score` reads this name to tell which way the predictions run.
        is_risk = getattr(self.model, "_predict_risk_score", True)
        return Meaning("score", score="risk score" if is_risk else "survival time")

    def split_totals(self) -> None:
        """Its forests define none."""
