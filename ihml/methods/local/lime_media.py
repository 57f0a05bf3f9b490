"""LIME for a text, whose words are dropped, and for an image, whose segments are greyed out."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ihml.core import limits
from ihml.core.choices import Distance, Selector
from ihml.core.draws import stream
from ihml.core.errors import IhmlError, require_count, unknown
from ihml.core.labels import Labels
from ihml.core.rows import Bools, Floats, Ints
from ihml.core.subject import Subject
from ihml.methods.local.lime import MOST_CELLS, fit_record, lime_part
from ihml.methods.local.lime_surrogate import Neighbourhood, Regression, Settings, resampled
from ihml.models.unwrap import default_name
from ihml.results.lime import ImagePart, LimeImage, LimePart, LimeText, TextPart

CELLS_PER_BATCH = 10_000_000  # characters, or pixels times channels
# Where segments are found, crossing one's width counts as much as this share of the range of colours.
COMPACTNESS = 0.4


def lime_text(
    predict: Callable[[list[str]], Any],
    text: str,
    n_features: int = 10,
    n_permutations: int = 5000,
    distance: Distance = "gower",
    kernel_width: float | None = None,
    selection: Selector = "auto",
    label: Any = None,
    classes: Sequence[Any] | None = None,
    seed: int = 0,
) -> LimeText:
    """Find the words on which the prediction for a text rests.

    Parameters
    ----------
    predict : callable
        A function that takes a list of texts, and gives a number or a row of class probabilities for each.
    text : str
        The text to explain. Each distinct word is a feature.
    n_features : int, default 10
        How many of them the local model keeps.
    n_permutations : int
        How many altered copies are drawn.
    distance : str, default "gower"
        As in `lime`.
    kernel_width : float, optional
        As in `lime`.
    selection : str, default "auto"
        As in `lime`.
    label : object, optional
        The class to explain. By default, the likeliest.
    classes : list, optional
        The names of the classes, if ``predict`` is not a method of a model that has them.
    seed : int, default 0
        The seed of the draws.

    Returns
    -------
    LimeText
        Its table has row, feature (the word), value (how often it occurs), condition and weight.

    Notes
    -----
    The neighbours are copies of the text with some words dropped. They are weighted and fitted as in `lime`.

    References
    ----------
    .. [1] Ribeiro, M. T., Singh, S. and Guestrin, C. (2016). "Why Should I Trust You?": Explaining the
       Predictions of Any Classifier. KDD.

    Examples
    --------
    >>> import ihml
    >>> words = ihml.lime_text(lambda texts: [one.count("good") for one in texts], "a good, long book")
    >>> words.table["feature"][0]
    'good'
    """
    settings = Settings(n_features, n_permutations, distance, kernel_width, selection)
    pieces = re.split(r"(\w+)", text) if isinstance(text, str) else []
    if len(pieces) < 2:
        raise IhmlError("The text must be a string with at least one word.")
    words, which, counts = np.unique(pieces[1::2], return_inverse=True, return_counts=True)
    tokens = np.array(pieces, dtype=object)

    def render(kept: Bools) -> list[str]:
        shown = np.ones((len(kept), len(tokens)), dtype=bool)
        shown[:, 1::2] = kept[:, which]
        return ["".join(tokens[one]) for one in shown]

    features = [(str(word), int(count), f"“{word}”") for word, count in zip(words, counts, strict=True)]
    part = explain(predict, render, len(text), features, settings, label, classes, seed)
    return LimeText((TextPart(**vars(part), text=text),))


def lime_image(
    predict: Callable[[Any], Any],
    image: ArrayLike,
    segments: int | ArrayLike = 50,
    fill: ArrayLike | None = None,
    n_features: int = 10,
    n_permutations: int = 1000,
    distance: Distance = "gower",
    kernel_width: float | None = None,
    selection: Selector = "auto",
    label: Any = None,
    classes: Sequence[Any] | None = None,
    seed: int = 0,
) -> LimeImage:
    """Find the parts on which the prediction for an image rests.

    Parameters
    ----------
    predict : callable
        A function that takes an array of images, and gives a number or a row of class probabilities for each.
    image : numpy.ndarray
        Of shape (height, width) or (height, width, channels).
    segments : int or numpy.ndarray, default 50
        About how many patches of similar colour to find, or each pixel's segment as a whole number. Each
        segment is a feature.
    fill : float or array-like, optional
        The colour of a hidden segment. By default, the grey halfway between the image's extremes.
    n_features : int, default 10
        How many of them the local model keeps.
    n_permutations : int
        How many altered copies are drawn.
    distance : str, default "gower"
        As in `lime`.
    kernel_width : float, optional
        As in `lime`.
    selection : str, default "auto"
        As in `lime`.
    label : object, optional
        The class to explain. By default, the likeliest.
    classes : list, optional
        The names of the classes, if ``predict`` is not a method of a model that has them.
    seed : int, default 0
        The seed of the draws.

    Returns
    -------
    LimeImage
        Its table has row, feature (the segment), value (its number of pixels), condition and weight.

    Notes
    -----
    The neighbours are copies of the image with some segments hidden. They are weighted and fitted as in
    `lime`.

    References
    ----------
    .. [1] Ribeiro, M. T., Singh, S. and Guestrin, C. (2016). "Why Should I Trust You?": Explaining the
       Predictions of Any Classifier. KDD.

    Examples
    --------
    >>> import ihml
    >>> import numpy as np
    >>> image, quarters = np.array([[0.0, 0.2], [0.4, 1.0]]), np.array([[0, 1], [2, 3]])
    >>> ihml.lime_image(lambda images: images[:, 1, 1], image, quarters).table["condition"][0]
    'segment 3'
    """
    settings = Settings(n_features, n_permutations, distance, kernel_width, selection)
    image = np.array(image)
    if (
        image.ndim not in (2, 3)
        or not image.size
        or image.dtype.kind not in "fiub"
        or not np.isfinite(image).all()
    ):
        raise IhmlError(
            "The image must be an array of numbers: (height, width), or (height, width, channels)."
        )
    segments = np.array(segments) if np.ndim(segments) else patches(image, segments)  # type: ignore[arg-type]
    if segments.shape != image.shape[:2] or segments.dtype.kind not in "iu":
        raise IhmlError(
            f"segments must be a count, or whole numbers in the image's shape, {image.shape[:2]}."
        )
    grey = np.asarray((float(image.min()) + float(image.max())) / 2 if fill is None else fill)
    if grey.shape not in ((), image.shape[2:], image.shape):
        raise IhmlError("fill must be one number, one for each channel, or an image of the same shape.")
    names, which, counts = np.unique(segments.ravel(), return_inverse=True, return_counts=True)

    def render(kept: Bools) -> Any:
        shown = kept[:, which].reshape(-1, *segments.shape, *[1] * (image.ndim - 2))
        return np.where(shown, image, grey.astype(image.dtype))

    features = [(str(name), int(count), f"segment {name}") for name, count in zip(names, counts, strict=True)]
    part = explain(predict, render, image.size, features, settings, label, classes, seed)
    return LimeImage((ImagePart(**vars(part), image=image, segments=segments),))


def patches(image: Any, count: int) -> Ints:
    """Segments by k-means on place and smoothed colour, from centres on a grid."""
    from scipy.cluster.vq import vq
    from scipy.ndimage import gaussian_filter

    require_count("segments", count, least=2, most=limits.COLUMNS)
    height, width = image.shape[:2]
    side = max(1.0, math.sqrt(height * width / count))
    colours = gaussian_filter(image.astype(float), side / 8, axes=(0, 1)).reshape(height * width, -1)
    places = np.indices((height, width)).reshape(2, -1).T * COMPACTNESS / side
    pixels = np.hstack([places, colours / (np.ptp(colours) or 1)])
    down, across = (
        ((np.arange(cells := max(1, round(size / side))) + 0.5) * size / cells).astype(int)
        for size in (height, width)
    )
    centres = pixels[(down[:, None] * width + across).ravel()]
    some = stream(0, "patches").permutation(len(pixels))[: 200 * count]
    for _ in range(5):
        nearest = vq(pixels[some], centres)[0]
        centres = np.array([pixels[some[nearest == k]].mean(axis=0) for k in np.unique(nearest)])
    return np.unique(vq(pixels, centres)[0], return_inverse=True)[1].reshape(height, width)


def explain(
    predict: Callable[[Any], Any],
    render: Callable[[Bools], Any],
    size: int,
    features: list[tuple[str, int, str]],
    settings: Settings,
    label: Any,
    classes: Sequence[Any] | None,
    seed: int,
) -> LimePart:
    """Hide from none to all of the features, and fit the local model to what ``predict`` makes of it."""
    require_count("seed", seed, least=0)
    count, random = settings.n_permutations, stream(seed, "lime")
    limits.require_within("Words or segments", len(features), limits.COLUMNS, "Explain a smaller piece.")
    limits.require_within(
        "Neighbours times features", count * len(features), MOST_CELLS, "Lower n_permutations."
    )
    kept = random.random((count, len(features))) < np.r_[1, random.random(count - 1)][:, None]
    answers: list[Floats] = []
    for batch in np.array_split(kept, min(count, 1 + count * size // CELLS_PER_BATCH)):
        answer = np.asarray(predict(render(batch)))
        if (
            answer.shape[:1] != (len(batch),)
            or answer.dtype.kind not in "fiub"
            or not np.isfinite(answer).all()
        ):
            raise IhmlError(
                "predict must give one finite number, or one row of probabilities, for each input."
            )
        answers.append(answer.reshape(len(batch), -1).astype(float))
    outputs, owner = np.concatenate(answers), getattr(predict, "__self__", predict)
    if outputs.shape[1] > 1:
        names = np.asarray(
            getattr(owner, "classes_", range(outputs.shape[1])) if classes is None else classes
        ).tolist()
        if len(names) != outputs.shape[1]:
            raise IhmlError(f"classes must name each of the {outputs.shape[1]} columns that predict gives.")
        label = names[outputs[0].argmax()] if label is None else label
        if label not in names:
            raise unknown("class", label, names)
        outputs = outputs[:, [names.index(label)]]
    near = Neighbourhood(kept, 1 - kept.mean(axis=1), outputs)
    weights = near.weights(settings)
    fit = Regression(near, weights).fit(0, settings)
    repeats = [half.fit(0, settings) for half in resampled(near, weights, random)]
    lines = [(0, *features[j], weight, 0) for j, weight in zip(fit.chosen, fit.weights, strict=True)]
    records = [{"row": 0, **fit_record(fit, near, 0, repeats, settings)}]
    link: Any = "identity" if label is None else "softmax"
    subject = Subject(default_name(owner), label, "response", link, None, Labels())
    return lime_part(subject, lines, records, [name for name, *_ in features], 1, seed, count)
