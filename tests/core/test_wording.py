import pandas as pd
import pytest

from ihml.core.labels import Labels
from ihml.core.wording import listed, number, percent


@pytest.mark.parametrize(
    ("worded", "expected"),
    [
        (number(181_338.96, "$"), "$181,339"),
        (number(-0.041234), "−0.0412"),
        (number(3627, "sq ft", signed=True), "+3,627 sq ft"),
        (number(0.99999), "1.00"),
        (number(0), "0"),
        (Labels().ends("x", 41.9912, 41.9934), ("41.9912", "41.9934")),
        (percent(0.0004), "under 0.1%"),
        (percent(0.996), "99.6%"),
        (listed("abcdefgh", 3), "a, b and 6 others"),
        (Labels(years={"year"}).value("year", 1996), "1996"),
        (Labels().value("price", 1996), "1,996"),
        (Labels().value("x", 0.5), "0.5"),
        (Labels().value("x", pd.NA), "(missing)"),
    ],
)
def test_wording(worded, expected):
    assert worded == expected
