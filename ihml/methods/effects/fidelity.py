"""How much of a model its partial dependence curves reproduce."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ihml.core.choices import Scale
from ihml.core.errors import NotApplicable
from ihml.core.rounding import rounding_error
from ihml.core.rows import Floats
from ihml.explainer import Explainer
from ihml.methods.costs import FEWEST_ROWS, cost
from ihml.methods.method import feature_names, method
from ihml.results.fidelity import Fidelity, FidelityPart


@method
def fidelity(ex: Explainer, feature: Sequence[str] | None = None, scale: Scale | None = None) -> Fidelity:
    r"""Measure how much of the model a sum of partial dependence curves reproduces.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model and its table, or several to compare.
    feature : list of str, optional
        The features whose curves may be used. By default, all.
    scale : {"response", "link"}, optional
        By default, the scale on which the model is additive: the link for boosting and GLMs, else the
        response.

    Returns
    -------
    Fidelity
        Its table has feature and share: what that feature's curve and those above it reproduce.

    Notes
    -----
    Each step adds the feature that raises the share most. With the curves taken at the rows:

    .. math:: \mathrm{share}_k = 1 - \frac{\mathrm{var}(f - \sum_{j \le k} \mathrm{PD}_j)}{\mathrm{var}(f)}

    An additive model reaches 1. Where related features interact, a curve can lower the share. The curve of an
    exposure is taken out of :math:`f` first.

    Examples
    --------
    >>> import ihml
    >>> import pandas as pd
    >>> X = pd.DataFrame({"area": [50, 70, 90, 110], "age": [30, 10, 40, 20]})
    >>> ex = ihml.Explainer(lambda X: 2 * X["area"] - X["age"], X)
    >>> ihml.fidelity(ex).table["share"].round(2).tolist()
    [0.94, 1.0]
    """
    out, names = ex.output(scale), list(ex.features) if feature is None else feature_names(ex, feature)
    rows = ex.sampling.background_within(lambda n: len(names) * cost(ex, "overall", n, n, out), FEWEST_ROWS)
    predictions = ex.engine.predict(rows, out)
    curves = ex.engine.dependence_at_rows(
        rows, [[name] for name in [*names, *filter(None, [ex.exposure])]], out
    )
    whole = predictions - curves[len(names) :].sum(axis=0)
    parts = []
    for k, subject in enumerate(ex.subjects(out)):
        if np.ptp(whole[:, k]) <= rounding_error(predictions[:, k]):
            raise NotApplicable(f"The {subject.quantity} is the same for every row, so no curve is needed.")
        order, shares = greedy_shares(whole[:, k], curves[: len(names), :, k], rows.shares)
        table = pd.DataFrame({"feature": np.array(names, dtype=object)[order], "share": shares})
        made = len(rows), ex.seed, ex.sampling.is_whole(rows)
        parts.append(FidelityPart(subject, table, *made, complete=len(names) == len(ex.features)))
    return Fidelity(tuple(parts))


def greedy_shares(whole: Floats, curves: Floats, shares: Floats) -> tuple[list[int], list[float]]:
    """``curves`` is (features, rows). Their covariances are all that the search needs."""
    both = np.vstack([curves, whole])
    both -= np.einsum("kn,n->k", both, shares)[:, None]
    both *= np.sqrt(shares)
    # Unlike a BLAS product, this is the same on any number of threads.
    covariance = np.einsum("kn,ln->kl", both, both)
    covariance /= covariance[-1, -1]
    gains = 2 * covariance[-1, :-1] - covariance.diagonal()[:-1]
    order, reached = [], [0.0]
    for _ in curves:
        order.append(best := int(gains.round(12).argmax()))
        reached.append(reached[-1] + gains[best])
        gains = gains - 2 * covariance[best, :-1]
        gains[best] = -np.inf
    return order, [round(min(1.0, share), 12) for share in reached[1:]]
