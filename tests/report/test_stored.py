"""What a release wrote still opens, whole. Each folder in `data` holds one format version's files."""

from pathlib import Path

import pytest
import yaml

from ihml.report.folder.manifest import read_manifest, sealed
from ihml.report.folder.sources import public_settings
from ihml.report.settings import read_settings

FORMATS = sorted((Path(__file__).parents[1] / "data").glob("format-*"))


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_every_stored_setting_keeps_its_value(folder):
    stored = yaml.safe_load((folder / "report.yml").read_bytes())
    assert public_settings(read_settings(folder / "report.yml")) == stored


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_a_stored_manifest_opens_with_its_seal_intact(folder):
    assert sealed(read_manifest(folder)) == (folder / "manifest.json").read_bytes()
