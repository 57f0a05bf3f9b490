"""The choices that methods take. The settings share them, so that the two cannot drift apart."""

from typing import Literal

Scale = Literal["response", "link"]
Spacing = Literal["quantile", "even"]
Direction = Literal["increasing", "decreasing"]
LossName = Literal["rmse", "mse", "mae", "mape", "r2", "poisson", "log_loss", "brier", "error", "auc"]
Contrast = Literal["difference", "ratio"]
ShapleyMethod = Literal["auto", "exact", "sampling", "kernel", "tree_path"]
BreakDownOrder = Literal["up", "down", "once"]
Distance = Literal["gower", "euclidean", "manhattan", "maximum", "canberra", "binary"]
Selector = Literal["auto", "forward_selection", "highest_weights", "lasso_path", "tree", "none"]
Transform = Literal["log", "log1p", "log2", "log10", "sqrt"]
SampleSize = int | Literal["auto"] | None

TEST = "test"  # the name of a test table that was given none
