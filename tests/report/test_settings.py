"""The settings take what the methods take."""

import inspect
from typing import get_args

import pytest

import ihml
from ihml.core.choices import Distance
from ihml.report.settings import Methods, read_settings

FUNCTIONS = {
    "permutation": ihml.permutation_importance,
    "effects": ihml.ice,
    "lime": ihml.lime,
    "shapley": ihml.shapley,
}


@pytest.mark.parametrize("name", Methods.model_fields)
def test_every_setting_of_a_method_is_one_of_its_arguments(name):
    assert set(Methods.model_fields[name].annotation.model_fields) <= set(
        inspect.signature(FUNCTIONS[name]).parameters
    )


@pytest.mark.parametrize("distance", get_args(Distance))
def test_every_distance_and_a_negative_count_of_cores_are_taken(distance):
    settings = read_settings(lime={"distance": distance}, n_jobs=-1)
    assert settings.methods.lime.options == {"distance": distance} and settings.n_jobs == -1
