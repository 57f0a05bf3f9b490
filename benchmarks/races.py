"""One piece of work each, done by ihml and by its fastest peer, with a check that the answers agree."""

from typing import Any, NamedTuple

import numpy as np
from sklearn import inspection

import ihml

from .measure import Run, ratio, timed
from .studies import Study

HEADER = ["work", "ihml", "peer", "peer's time", "ratio", "target"]


class Race(NamedTuple):
    work: str
    ours: Run
    peer: str
    theirs: Run

    def cells(self, target: str) -> list[str]:
        return [self.work, str(self.ours), self.peer, str(self.theirs), ratio(self.theirs, self.ours), target]


def agree(ours: Any, theirs: Any, share: float = 1e-4) -> None:
    """To within a share of the largest value."""
    np.testing.assert_allclose(np.ravel(ours), np.ravel(theirs), rtol=0, atol=share * np.abs(theirs).max())


def own_scale(model: Any, X: Any) -> Any:
    return model.predict(X, **{"output_margin": True} if hasattr(model, "classes_") else {}).astype(float)


def permutation(study: Study) -> Race:
    scoring = "neg_log_loss" if hasattr(study.model, "classes_") else "neg_root_mean_squared_error"
    ours = timed(ihml.permutation_importance, study.explainer)
    theirs = timed(lambda _: inspection.permutation_importance(*study, scoring=scoring, random_state=0))
    importance = ours.value.table.set_index("feature")["importance"][study.X.columns]
    agree(importance, theirs.value.importances_mean, 0.05)  # the shuffles differ
    return Race("permutation importance, 5 repeats", ours, "scikit-learn", theirs)


def ice(study: Study, count: int = 10) -> Race:
    names = list(study.X.select_dtypes("number").nunique().nlargest(count).index)
    grids = {name: np.linspace(study.X[name].min(), study.X[name].max(), 20) for name in names}

    def their_curves(_: None) -> list[Any]:
        return [
            inspection.partial_dependence(study.model, study.X, [name], custom_values=grids, kind="both")
            for name in names
        ]

    ours, theirs = timed(lambda ex: ihml.ice(ex, names, grids), study.explainer), timed(their_curves)
    agree(ours.value.table["prediction"], [curves["individual"] for curves in theirs.value])
    return Race(f"PD and ICE, {len(names)} features, 20 points", ours, "scikit-learn", theirs)


def shapley(study: Study) -> Race:
    from woodelf import WoodelfExplainer

    encoded, ours = study.encoded, timed(ihml.shapley, study.explainer)
    theirs = timed(lambda peer: peer.shap_values(encoded), lambda: WoodelfExplainer(study.model[-1], encoded))
    # Its players are the one-hot columns, so only each row's total is the same quantity.
    # It misroutes a few values that lie on a threshold, so ihml is held to the model in every row.
    totals = ours.value.table.groupby("row")["contribution"].sum()
    agree(totals + ours.value.baseline, own_scale(study.model, study.X))
    assert np.quantile(abs(totals - theirs.value.sum(axis=1)), 0.95) < 1e-2 * totals.std()
    return Race("exact Shapley, all rows, whole background", ours, "woodelf", theirs)


def break_down(study: Study) -> Race:
    import dalex

    def their_explainer() -> Any:
        return dalex.Explainer(*study, predict_function=own_scale, verbose=False)

    ours = timed(lambda ex: ihml.break_down(ex, [0]), study.explainer)
    theirs = timed(lambda peer: peer.predict_parts(study.X[:1], type="break_down"), their_explainer)
    once = ihml.break_down(study.explainer(), [0], "once").table.set_index("feature")["contribution"]
    # dalex orders its steps by their sign, so it is given our order for the check.
    steps = their_explainer().predict_parts(study.X[:1], type="break_down", order=list(once.index))
    agree(once, steps.result.set_index("variable_name")["contribution"][once.index], 0.01)
    return Race("Break Down of one row: greedy, against a single pass", ours, "dalex", theirs)
