"""scikit-survival, whose models give a risk score."""

from ihml.adapters.base import Meaning
from ihml.adapters.sklearn import Sklearn


class Sksurv(Sklearn):
    def meaning(self) -> Meaning:
        return Meaning("score", score="risk score")

    def split_totals(self) -> None:
        """Its forests define none."""
