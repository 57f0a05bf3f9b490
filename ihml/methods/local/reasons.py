"""Adverse reasons: the Shapley contributions that push a row towards the unwanted outcome."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ihml.core.choices import Scale
from ihml.core.errors import IhmlError, quoted, require_choice, require_count
from ihml.core.rows import RowSelection, as_selection
from ihml.explainer import Explainer
from ihml.methods.local.shapley import shapley
from ihml.methods.method import method
from ihml.results.attributions import AdverseReasons, ReasonsPart

# A contribution this small beside the prediction's parts is rounding.
ROUNDING_SHARE = 1e-7


@method
def adverse_reasons(
    ex: Explainer,
    rows: RowSelection,
    adverse: Any,
    background: RowSelection | None = None,
    most: int = 4,
    scale: Scale | None = None,
    groups: Mapping[str, Sequence[str]] | None = None,
) -> AdverseReasons:
    """List the features that push each row most towards an unwanted outcome.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model and its table, or several to compare.
    rows : int, list of int or table
        The rows to explain: 0-based positions in ``ex.X``, a boolean mask, or a table of new rows.
    adverse : object
        The unwanted class; for a regressor, "high" or "low".
    background : list of int or table, optional
        The rows to compare with, such as accepted applications: positions, a boolean mask or a table. By
        default, the explainer's background.
    most : int, default 4
        The largest number of reasons for a row.
    scale : {"response", "link"}, optional
        By default, the scale on which the model is additive: the link for boosting and GLMs, else the
        response.
    groups : dict, optional
        Lists of features by name, each of which is one reason, as in `shapley`.

    Returns
    -------
    AdverseReasons
        Its table has row, rank, feature, value and contribution.

    Notes
    -----
    A reason is a Shapley value that points towards the adverse outcome and exceeds twice its standard error.
    A row may have none.

    References
    ----------
    .. [1] Lundberg, S. M. and Lee, S.-I. (2017). A Unified Approach to Interpreting Model Predictions.
       NeurIPS 30.

    Examples
    --------
    >>> import ihml
    >>> import pandas as pd
    >>> X = pd.DataFrame({"area": [50, 70, 90, 110], "age": [30, 10, 40, 20]})
    >>> ex = ihml.Explainer(lambda X: 2 * X["area"] - X["age"], X)
    >>> ihml.adverse_reasons(ex, rows=[0], adverse="low").table["feature"].tolist()
    ['area', 'age']
    """
    require_count("most", most)
    if ex.classes:
        if adverse is None or np.ndim(adverse):
            raise IhmlError(f"adverse must name one class: {quoted(ex.classes)}.")
        ex, sign = ex.for_output(adverse), 1
    else:
        require_choice("adverse direction", adverse, ("high", "low"))
        sign = 1 if adverse == "high" else -1
    if np.ndim(background := as_selection(background, ex.table.columns)) == 1:
        background = ex.table.iloc[ex.cases(background).positions]
    compared = ex if background is None else ex.against(background)  # type: ignore[arg-type]
    (part,) = shapley(compared, rows, scale=scale, groups=groups).parts
    push = sign * part.contributions.to_numpy()
    noise = 2 * np.nan_to_num(part.table["std_error"].to_numpy()).reshape(push.shape)
    noise += ROUNDING_SHARE * (np.abs(push).sum(axis=1, keepdims=True) + abs(part.baseline))
    push = np.where(push > noise, push, 0)[:, : -1 if ex.exposure else None]  # the exposure is no reason
    order = np.argsort(-push, axis=1, kind="stable")[:, :most]
    place, rank = np.nonzero(np.take_along_axis(push, order, axis=1))
    table = part.table.take(place * noise.shape[1] + order[place, rank]).assign(rank=rank + 1)
    table = table[["row", "rank", "feature", "value", "contribution"]].reset_index(drop=True)
    made = part.subject, table, part.rows_used, part.seed, part.exact, part.samples
    return AdverseReasons(
        (ReasonsPart(*made, rows=part.rows, places=place, baseline=part.baseline, raises=sign > 0),)
    )
