"""Colours for amounts. They stand apart so that the process that saves figures need not load seaborn."""

import seaborn as sns

from ihml.plots.look import LOWERS, RAISES

SIGNED = sns.blend_palette([LOWERS, "#f1f0f0", RAISES], as_cmap=True)
VALUES = sns.blend_palette(sns.color_palette("viridis_r", 9)[1:], as_cmap=True)  # a feature's, low to high
SEQUENTIAL = sns.color_palette("mako_r", as_cmap=True)  # a prediction, low to high
DEPTH = sns.light_palette("#4a5563", as_cmap=True)  # an amount that has no sign
