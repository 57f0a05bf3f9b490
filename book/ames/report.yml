version: 1
title: What is a house in Ames worth?
audience: teaching
models: {Stack: stack.joblib, XGBoost: xgboost.joblib}
data:
  train: train.parquet
  test: test.parquet
  target: Sale_Price
  predictions: {Stack: stack_score, XGBoost: xgboost_score}
explain:
  # The chapter's observations 1825 and 139; it counts from 1.
  rows: [1824, 138]
  top_features: 6
  pairs: [[First_Flr_SF, Overall_Qual]]
methods:
  permutation: {loss: rmse, repeats: 5, sample_frac: 0.5}
  effects: {grid: 20, spacing: even}
  lime: {n_bins: 10, n_permutations: 5000, n_features: 10, distance: gower, selection: highest_weights}
display:
  currency: $
  names: {Sale_Price: sale price}
  units:
    Gr_Liv_Area: sq ft
    Total_Bsmt_SF: sq ft
    First_Flr_SF: sq ft
    Second_Flr_SF: sq ft
    Lot_Area: sq ft
    Garage_Area: sq ft
privacy: {smallest_group: 1} # the table is public
chapters:
  - summary
  - chapters/study.py
  - idea
  - inside
  - permutation
  - partial-dependence
  - ice
  - interactions
  - lime
  - shapley
  - break-down
  - final-thoughts
  - chapters/beside-the-chapter.py
  - model-and-data
  - performance
  - features
  - cases
  - checks
  - reproducibility
keep_inputs: true # so that the notebooks run
