import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ihml.core.draws import stratified


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 300), min_size=1, max_size=5), st.integers(20, 200))
def test_a_sample_keeps_every_class_and_its_share(sizes, count):
    strata = np.repeat(np.arange(len(sizes)), sizes)
    count = min(count, len(strata))
    chosen, factor = stratified(np.random.default_rng(0).permutation(len(strata)), strata, count)
    assert len(set(chosen)) == count
    assert np.bincount(strata[chosen], factor) / count == pytest.approx(np.array(sizes) / len(strata))
