"""What ihml asks of a fitted model, with the answers for a function or an object of an unknown library."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ihml.adapters.trees import Encoding, Trees
from ihml.core.outcomes import Family
from ihml.core.rows import Floats
from ihml.core.subject import Link

Call = Callable[[Any], Any]


class Expected(NamedTuple):
    """What a model takes in one column.

    number : any number.
    level : a value that stands for itself, of whatever type it had in training.
    code : a whole number that stands for a level.
    category : a pandas categorical, whose codes the model reads.
    text : a string.
    """

    kind: Literal["number", "level", "code", "category", "text"] = "number"
    levels: tuple[Any, ...] | None = None  # as in training, where the model keeps them


# The settings that weigh classes, each with the value at which it does nothing.
CLASS_WEIGHTS: dict[str, Any] = {
    "class_weight": None,
    "class_weights": None,
    "auto_class_weights": "None",
    "scale_pos_weight": 1,
    "is_unbalance": False,
}


class Meaning(NamedTuple):
    """What a model's output is, by the model's own account.

    amount : an estimate of the target.
    share : a number from 0 to 1: the probability of 1, or an estimate of a target of fractions.
    probabilities : one for each class.
    margins : a score for each class, or one for the second of two, and no probabilities.
    label : only the class itself.
    tags : probabilities for each of several targets.
    score : a number that is no estimate of the target, such as a rank or a hazard.
    unsaid : the model does not say.
    """

    kind: Literal["amount", "share", "probabilities", "margins", "label", "tags", "score", "unsaid"]
    classes: tuple[Any, ...] = ()  # where the model names them; for tags, those of each target
    link: Link = "identity"
    score: str = ""  # what to call an output that is no estimate of the target
    formula_target: str = ""  # the left side of its formula
    scores: tuple[str, ...] = ()  # `score` for each of several outputs, where they differ
    is_classifier: bool = False  # of a model that says no more than this


class CutOff(NamedTuple):
    """The second of two classes is chosen from this probability, or margin, upwards."""

    value: float
    on_margin: bool = False


class Linear(NamedTuple):
    """A linear predictor: ``intercepts + design(table) @ slopes.T``."""

    slopes: Floats  # (outputs, terms)
    intercepts: Floats
    names: Sequence[str] | None = None  # in formula notation, where the model makes its own terms
    design: Call | None = None  # makes them from what the model is given
    fit: Literal["squares", "logistic", "log", "penalised"] | None = None  # "log": a GLM with that link
    has_intercept: bool = True
    other_link: tuple[str, Call] | None = None  # a link that is no scale of ihml's, and the linear predictor
    linked_class: int = 1  # of two classes, the one to whose probability `other_link` applies
    gap: float = np.nan  # what a missing value counts as


class Errors(NamedTuple):
    """The tests of a linear predictor: one for each slope, and last the intercept's, or NaN without one."""

    std_error: Floats
    margin: Floats  # half the width of the 95% interval
    p_value: Floats
    dispersion: float = 1.0  # of counts, where it is clearly above 1
    widened: bool = False  # whether the errors allow for that


class Fitted(NamedTuple):
    """What a model keeps of its training rows."""

    design: Floats  # (rows, terms)
    target: Floats
    values: Floats  # its output, with any exposure or offset
    design_of: Call  # makes the terms of other rows


def weighing_classes(settings: Mapping[str, Any]) -> str | None:
    for name, neutral in CLASS_WEIGHTS.items():
        if settings.get(name) is not None and not np.array_equal(settings[name], neutral):
            return name
    return None


def overdispersion(pearson: float, freedom: float) -> float:
    """From the sum of a Poisson fit's squared Pearson residuals; 1 unless they are clearly too large."""
    return pearson / freedom if freedom > 0 and special.chdtrc(freedom, pearson) < 0.01 else 1.0


class Adapter:
    """One fitted estimator, step or function."""

    library = ""

    def __init__(self, model: Any) -> None:
        self.model = model

    @property
    def name(self) -> str:
        name = getattr(self.model, "__name__", type(self.model).__name__)
        return "function" if name == "<lambda>" else name

    @property
    def is_unaltered(self) -> bool:
        """Whether the class is the library's own. A subclass may do anything with its table."""
        return type(self.model).__module__.partition(".")[0] == self.library

    @property
    def is_function(self) -> bool:
        return callable(self.model) and not hasattr(self.model, "predict")

    def is_fitted(self) -> bool:
        return not isinstance(self.model, type)

    # What it takes.

    def columns(self) -> list[str] | None:
        """Their names in its order, if it keeps them."""
        names = getattr(self.model, "feature_names_in_", None)
        return None if names is None else list(map(str, names))

    def stored_name(self, column: str) -> str:
        """The name under which the library keeps a column."""
        return column

    def count(self) -> int | None:
        """How many columns it takes."""
        return getattr(self.model, "n_features_in_", None)

    def inputs(self, columns: Sequence[pd.Series | None]) -> Sequence[Expected | None] | None:
        """What it takes in each position, if that is known.

        ``columns`` holds the user's, where they arrive.
        """
        return None

    absent_is_missing = False  # of the cells that a sparse matrix leaves out
    takes_series = False

    # What it gives.

    @property
    def classes(self) -> tuple[Any, ...]:
        classes = getattr(self.model, "classes_", None)
        if classes is None:
            return ()
        several = len(classes) and np.ndim(classes[0])
        return (
            tuple(tuple(one.tolist()) for one in classes) if several else tuple(np.asarray(classes).tolist())
        )

    @property
    def role(self) -> str:
        """Such as "regressor" or "classifier", where it follows scikit-learn's conventions."""
        by_name = "classifier" if type(self.model).__name__.endswith("Classifier") else ""
        return getattr(self.model, "_estimator_type", None) or by_name

    def meaning(self) -> Meaning:
        classes = self.classes
        if self.role == "regressor":
            return Meaning("amount")
        if not classes:
            return Meaning("unsaid", is_classifier=self.role == "classifier")
        if isinstance(classes[0], tuple):
            return Meaning("tags", classes)
        if hasattr(self.model, "predict_proba"):
            return Meaning("probabilities", classes, class_link(len(classes)))
        return Meaning("margins" if self.margin else "label", classes, class_link(len(classes)))

    @property
    def method(self) -> str:
        """The method that gives its output, by which a Pipeline around it is called too."""
        has_probabilities = self.role != "regressor" and hasattr(self.model, "predict_proba")
        return "predict_proba" if has_probabilities else "predict"

    def respond(self, table: Any) -> Any:
        return getattr(self.model, self.method, self.model)(table)

    @property
    def margin(self) -> Call | None:
        """Gives its score before the link."""
        return getattr(self.model, "decision_function", None)

    margin_scale = 1.0  # `margin` over `decision_function`, on which a cut-off may be set

    def cut_off(self) -> CutOff | None:
        return None

    votes = False  # whether `predict` may name another class than the one with the highest output

    def fitted(self) -> Fitted | None:
        return None

    def fitted_offset(self) -> str | None:
        """If it is known to have been fitted with an exposure or offset: that column's name, or ""."""
        return None

    @property
    def margin_beside_offset(self) -> Call | None:
        """Gives its margin without the starting value, for a library in which an offset replaces that."""
        return None

    # What it is made of.

    def family(self) -> Family:
        return Family()

    def class_weights(self) -> str | None:
        """The setting by which its fit counted one class for more than another, if there is one."""
        return weighing_classes(self.settings())

    def settings(self) -> dict[str, Any]:
        """What its author chose, defaults included."""
        return self.model.get_params(deep=False) if hasattr(self.model, "get_params") else {}

    def trees(self, encoding: Encoding) -> Trees | None:
        """None unless it is a tree ensemble. Raises ``Unreadable`` for odd trees."""
        return None

    def linear(self) -> Linear | None:
        return None

    def standard_errors(self) -> Errors | str | None:
        """Or why there are none; None where the library leaves them to ihml."""
        return None

    def split_totals(self) -> pd.DataFrame | None:
        """The library's own importances, by the position of the column that the trees see."""
        return None

    def contributions(self, table: Any) -> Floats | None:
        """The library's own Shapley values: for each row and output, each column's and then the baseline."""
        return None


def class_link(count: int) -> Link:
    return "logit" if count == 2 else "softmax"


def numbers_but(special: dict[int, Expected], count: int) -> list[Expected]:
    return [special.get(position, Expected()) for position in range(count)]


def is_a(thing: Any, library: str, *classes: str) -> bool:
    """``isinstance`` by name, which imports nothing. Without ``classes``, any class of the library."""
    return any(
        base.__module__.partition(".")[0] == library and (not classes or base.__name__ in classes)
        for base in type(thing).__mro__
    )
