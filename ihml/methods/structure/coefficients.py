"""A linear model's coefficients, under readable names and with their t-statistics."""

import numpy as np
import pandas as pd
from scipy import special

from ihml.adapters.base import Errors, overdispersion
from ihml.explainer import Explainer
from ihml.methods.method import method
from ihml.methods.structure.contrasts import contrast_table, contrasts_of
from ihml.methods.structure.linear_model import LinearModel
from ihml.results.coefficients import Coefficients, CoefficientsPart

MOST_TERMS_TESTED = 2000


def standard_errors(model: LinearModel) -> Errors | str:
    """Or why there are none."""
    ex, linear, count = model.ex, model.linear, len(model.linear_terms) - model.offset
    if (own := model.library.standard_errors()) is not None:
        return own
    if linear.fit in (None, "penalised"):
        return "the fit is penalised" if linear.fit else "they are not defined for this kind of fit"
    squares, logistic = linear.fit == "squares", linear.fit == "logistic"
    power = model.library.family().power or 1
    if ex.y is None or count > MOST_TERMS_TESTED:
        return "no target was given" if ex.y is None else "the model has too many terms"

    rows = ex.sampling.sample(len(ex.rows), labelled=True)
    y = ex.y[rows.positions]
    y = (y == ex.outputs[0]) * 1.0 if ex.classes else y
    y = y if model.target_step is None else model.target_step.transform(y[:, None])[:, 0]
    size = count + linear.has_intercept
    # Weights say how much each row counts beside the others, and never how many rows there are.
    shares, robust = rows.weights / rows.weights.mean(), not squares and np.ptp(rows.weights) > 0
    information, spread = np.zeros((2, size, size))
    gradient, scatter, centre = np.zeros(size), 0.0, None
    for span, values in model.values(rows):
        margin = model.intercepts[0] + np.einsum("nt,t->n", values, model.slopes[0])
        fitted = margin if squares else special.expit(margin) if logistic else np.exp(margin)
        # The derivative of the mean by the margin.
        slope = 1.0 if squares else fitted * (1 - fitted) if logistic else fitted
        variance = np.maximum(slope if squares or logistic else fitted**power, np.finfo(float).tiny)
        if model.offset:  # a total varies as its rate does, less for more exposure
            variance = variance * np.exp(values[:, count]) ** (1 - power)
        residuals = (y[span] - fitted) * slope / variance
        design, weights = values[:, :count], shares[span]
        if linear.has_intercept:  # a shift leaves the slopes' errors as they are, and keeps the precision
            centre = design.mean(axis=0) if centre is None else centre
            design = np.column_stack([design - centre, np.ones(len(design))])
        information += design.T @ (design * (weights * slope**2 / variance)[:, None])
        gradient += np.einsum("nt,n->t", design, weights * residuals)
        if robust:
            spread += design.T @ (design * np.square(weights * residuals)[:, None])
        scatter += np.sum(weights * (y[span] - fitted) ** 2 / variance)
    scale = np.sqrt(np.diag(information))
    scale[scale == 0] = 1
    roots, directions = np.linalg.eigh(information / scale / scale[:, None])
    freedom = len(rows) - size
    if roots[0] < 1e-11 * roots[-1] or freedom <= 0:
        return "some terms are combinations of others"
    inverse = (directions / roots) @ directions.T / scale / scale[:, None]
    of_counts = linear.fit == "log" and power == 1
    dispersion = 1.0 if logistic else overdispersion(scatter, freedom) if of_counts else scatter / freedom
    # On the training rows, and only there, no step would improve the fit.
    if gradient @ inverse @ gradient > (1e-4 if squares else 0.01) * size * dispersion:
        return (
            "the model is not the best fit to these rows: it was fitted to others, or with weights or bounds"
        )
    covariance = inverse @ spread @ inverse if robust else inverse * dispersion
    at_zero = np.full(size, np.nan) if centre is None else np.append(-centre, 1)
    errors = np.sqrt(np.append(np.diag(covariance)[:count], at_zero @ covariance @ at_zero))
    degrees = freedom if squares else 1e9
    with np.errstate(divide="ignore", invalid="ignore"):
        abs_t = abs(np.append(model.slopes[0, :count], model.intercepts[0])) / errors
    return Errors(
        errors,
        special.stdtrit(degrees, 0.975) * errors,
        2 * special.stdtr(degrees, -abs_t),
        dispersion if of_counts and not robust else 1.0,
        widened=True,
    )


def with_tests(table: pd.DataFrame, errors: Errors, part: slice) -> pd.DataFrame:
    """The columns that follow from standard errors, of which there may be fewer than lines."""
    error, margin, p_value = (pd.Series(values[part]) for values in errors[:3])
    return table.assign(
        std_error=error,
        abs_t=table["coefficient"].abs() / error,
        low=table["coefficient"] - margin,
        high=table["coefficient"] + margin,
        p_value=p_value,
    )


def ratio_name(model: LinearModel) -> str:
    """What the exponential of a coefficient is called."""
    if model.ex.model.link == "logit":
        return "odds ratio"
    if model.library.meaning().score == "hazard ratio":
        return "hazard ratio"
    return "rate ratio" if model.ex.exposure or model.library.family().power == 1 else "ratio"


@method
def coefficients(ex: Explainer) -> Coefficients:
    """List a linear model's coefficients, on its link scale.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model and its table, or several to compare.

    Returns
    -------
    Coefficients
        Its table has term and coefficient, the largest first. An unpenalised fit of full rank, on its
        training table, also has std_error, abs_t, low and high (a 95% interval) and p_value. Under a log or
        logit link it has relativity: the factor on the mean or the odds for one unit of the term.
        Its ``contrasts`` give the same in the table's own units.

    Notes
    -----
    A term is a column as the final model sees it, after any scaling or encoding. It is named after your own
    columns, through scalers, one-hot, spline and polynomial steps, as in ``season = SUMMER × temp``.

    The errors, intervals and p-values of statsmodels are its own, as are those of a glum model that stores
    its covariance matrix. Others are computed from the table. With unequal weights, a logistic or log-linear
    fit then gets robust (sandwich) errors. Where counts vary clearly more than a Poisson model expects
    (Pearson's test, at 1%), computed errors grow by the root of that dispersion.

    References
    ----------
    .. [1] Molnar, C. (2019). Interpretable Machine Learning: A Guide for Making Black Box Models Explainable.

    Examples
    --------
    >>> import ihml
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> ex = ihml.Explainer(LinearRegression().fit(X, y), X, y)
    >>> ihml.coefficients(ex).table.set_index("term")["coefficient"][:3].round().to_dict()
    {'s1': -792.0, 's5': 751.0, 'bmi': 520.0}
    """
    model = LinearModel(ex)
    errors = standard_errors(model)
    contrasts, parts = contrasts_of(model), []
    margins = np.full(len(model.linear_terms), np.nan) if isinstance(errors, str) else errors.margin
    for subject, slopes, intercept in zip(model.subjects, model.slopes, model.intercepts, strict=True):
        table = pd.DataFrame(
            {"term": [term.name for term in model.linear_terms], "coefficient": slopes + 0.0}
        )
        constant = pd.DataFrame({"term": ["(intercept)"], "coefficient": [float(intercept)]})
        if not isinstance(errors, str):
            table = with_tests(table, errors, slice(-1))
            constant = with_tests(constant, errors, slice(-1, None))
        if (shared := table["term"].duplicated(keep=False)).any():
            pools = table[shared].groupby("term", as_index=False, sort=False)["coefficient"].mean()
            table = pd.concat([table[~shared], pools])
        table = table.sort_values("coefficient", key=abs, ascending=False, kind="stable", ignore_index=True)
        if has_ratios := subject.scale == "link" and subject.link in ("log", "logit"):
            with np.errstate(over="ignore"):
                table, constant = (
                    one.assign(relativity=np.exp(one["coefficient"])) for one in (table, constant)
                )
        untested = errors if isinstance(errors, str) else ""
        parts.append(
            CoefficientsPart(
                subject,
                table,
                len(ex.rows),
                ex.seed,
                intercept=float(intercept),
                constant=constant,
                untested=untested,
                ratio_name=ratio_name(model),
                contrasts=contrast_table(contrasts, slopes, margins, has_ratios),
                offset=model.linear_terms[-1].name if model.offset else None,
                dispersion=1.0 if isinstance(errors, str) else errors.dispersion,
                widened=not isinstance(errors, str) and errors.widened,
            )
        )
    return Coefficients(tuple(parts))
