"""The targets, on Ames."""

from collections.abc import Iterator
from typing import Any

import joblib
import numpy as np
import pandas as pd
import shap
import xgboost
from lime.lime_tabular import LimeTabularExplainer
from sklearn import inspection
from sklearn.ensemble import RandomForestRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler

import ihml

from . import races
from .measure import Run, timed
from .races import Race, agree
from .studies import AMES, Study, ames, formula, houses, invented, one_hot


def table() -> Iterator[list[str]]:
    yield races.HEADER
    study = ames()
    yield races.permutation(study).cells("30x")
    yield races.ice(study).cells("30x")
    yield (exact := races.shapley(study)).cells("40x")
    booster, matrix = study.model[-1].get_booster(), study.encoded.to_numpy()
    own = timed(lambda data: booster.predict(data, pred_contribs=True), lambda: xgboost.DMatrix(matrix))
    yield Race("the same, against path contributions", exact.ours, "XGBoost", own).cells("5x")
    yield deep_forest().cells("5x")
    yield interactions().cells("5x")
    yield races.break_down(study).cells("50x")
    one_curve = timed(
        lambda _: inspection.partial_dependence(study.model, study.X, ["Lot_Area"], grid_resolution=20)
    )
    yield Race(
        "H, overall and all pairs, against one PD", timed(both_h, study.explainer), "scikit-learn", one_curve
    ).cells("1x")
    yield lime(study).cells("2x")
    X, y = houses()
    network = one_hot(X, y / 1e5, MLPRegressor(max_iter=30, random_state=0), StandardScaler())
    for race in (races.permutation(network), races.ice(network)):
        yield race._replace(work=f"MLP: {race.work}").cells("5x")
    yield from (race.cells("2x") for race in sampled_shapley())
    passes = timed(lambda _: [study.model.predict(study.X) for _ in range(10)])
    yield Race(
        "set-up, against 10 predictions", timed(lambda _: study.explainer()), "the Pipeline", passes
    ).cells("1x")
    first = timed(lambda _: ihml.shapley(study.explainer()))
    yield Race("set-up and exact Shapley", first, "woodelf", exact.theirs).cells("")
    yield ["the stack: H, overall and all pairs, and a greedy Break Down", str(stack()), "", "", "", "10 s"]


def interactions() -> Race:
    from woodelf import WoodelfExplainer

    X, y = invented(5000, 22)
    study = Study(xgboost.XGBRegressor(n_estimators=100, max_depth=6).fit(X, y), X, y)
    ours = timed(ihml.shapley_interactions, study.explainer)
    theirs = timed(
        lambda peer: peer.shap_interaction_values(X, as_df=True), lambda: WoodelfExplainer(study.model, X)
    )
    pair = ours.value.table.query("feature == 'x0' and feature_2 == 'x1'")["contribution"].to_numpy()
    assert np.quantile(abs(pair - theirs.value["x0", "x1"]), 0.95) < 1e-2 * pair.std()
    return Race("Shapley interaction values, 100 trees, 5,000 rows by 22", ours, "woodelf", theirs)


def both_h(ex: ihml.Explainer) -> None:
    assert ihml.h_statistic(ex).exact and len(ihml.h_pairwise(ex).table) == 80 * 79 / 2


def stack() -> Run:
    X, y = houses()
    with joblib.parallel_config("threading"):
        study = Study(AMES["stacked_ensemble"]().fit(X, y), X, y)

    def work(ex: ihml.Explainer) -> None:
        results = ihml.h_statistic(ex), ihml.h_pairwise(ex), ihml.break_down(ex, [1316])
        assert all(result.exact and not result.samples for result in results)

    return timed(work, lambda: study.explainer("auto"))


def deep_forest() -> Race:
    X, y = houses()
    study = Study(AMES["on_codes"](RandomForestRegressor(100, n_jobs=-1, random_state=0)).fit(X, y), X, y)
    codes = study.encoded.to_numpy()
    ours = timed(lambda ex: ihml.shapley(ex, range(100)), lambda: study.explainer(X[100:200]))
    theirs = timed(
        lambda peer: peer.shap_values(codes[:100], check_additivity=False),
        lambda: shap.TreeExplainer(study.model[-1], codes[100:200]),
    )
    names = [name.partition("__")[2] for name in study.model[0].get_feature_names_out()]
    agree(
        ours.value.table.pivot(index="row", columns="feature", values="contribution")[names],
        theirs.value,
        0.01,
    )
    return Race("exact Shapley, full-depth forest, 100 rows, 100 background", ours, "shap", theirs)


def lime(study: Study) -> Race:
    levels = {name: column.cat.categories for name, column in study.X.select_dtypes("category").items()}
    codes = study.X.assign(**{name: study.X[name].cat.codes for name in levels})

    def predict(values: Any) -> Any:
        rows = pd.DataFrame(values, columns=codes.columns)
        named = {name: pd.Categorical.from_codes(rows[name].astype(int), levels[name]) for name in levels}
        return study.model.predict(rows.assign(**named))

    def their_explainer() -> Any:
        nominal = codes.columns.get_indexer(list(levels))
        return LimeTabularExplainer(
            codes.to_numpy(), "regression", categorical_features=nominal, random_state=0
        )

    ours = timed(lambda ex: ihml.lime(ex, [1824]), study.explainer)
    theirs = timed(lambda peer: peer.explain_instance(codes.to_numpy()[1824], predict), their_explainer)
    assert codes.columns[theirs.value.local_exp[1][0][0]] in list(ours.value.table["feature"][:2])
    return Race("LIME, 5,000 samples", ours, "lime", theirs)


def sampled_shapley() -> Iterator[Race]:
    """ihml doubles its draws until its error is no larger than the peer's."""
    import shapiq

    X, y = invented(105, 16)
    network = MLPRegressor(hidden_layer_sizes=(128, 128), max_iter=200, random_state=0).fit(X.to_numpy(), y)
    cases, background = X[:5], X[5:].reset_index(drop=True)

    def opaque(rows: Any) -> Any:
        return network.predict(np.asarray(rows)) + formula(pd.DataFrame(rows))

    def explainer() -> ihml.Explainer:
        return ihml.Explainer(opaque, background)

    def by_shapiq(_: None) -> Any:
        options = {"index": "SV", "max_order": 1, "sample_size": 100, "random_state": 0}
        peer = shapiq.TabularExplainer(opaque, background.to_numpy(), **options)
        return [peer.explain(case, budget=1000).get_n_order_values(1) for case in cases.to_numpy()]

    truth = ihml.shapley(explainer(), cases, "exact").table["contribution"].to_numpy()
    np.random.seed(0)
    peers = {
        "shap, kernel": lambda _: shap.KernelExplainer(opaque, background.to_numpy()).shap_values(
            cases.to_numpy(), nsamples=1000, l1_reg=False
        ),
        "shap, permutation": lambda _: (
            shap.PermutationExplainer(opaque, background.to_numpy(), seed=0)(
                cases.to_numpy(), max_evals=1000
            ).values
        ),
        "shapiq": by_shapiq,
    }
    for name, peer in peers.items():
        theirs = timed(peer)
        error = np.std(np.ravel(theirs.value) - truth)
        for draws in 100 * 2 ** np.arange(10):
            ours = timed(lambda ex, n=int(draws): ihml.shapley(ex, cases, n_samples=n), explainer)
            if np.std(ours.value.table["contribution"] - truth) <= error:
                break
        yield Race("sampled Shapley of a function, at equal error", ours, name, theirs)
