version: 1
title: Stored
audience: review
models:
  Linear: inputs/model.joblib
data:
  train: inputs/data.csv
  test: inputs/data.csv
  target: y
  id_column: id
  decimal: .
explain:
  rows:
  - highest
  - 3
  - id: R5
  - query: a > 5
  top_features: 2
  pairs:
  - - a
    - b
  subset: b == 1
  background: all
methods:
  permutation:
    loss: mae
    compare: ratio
    repeats: 2
    sample_frac: 0.5
    groups:
      both:
      - a
      - b
  effects:
    grid:
      a:
      - 1
      - 2
    spacing: even
  lime:
    n_features: 2
    n_bins: none
    distance: manhattan
    kernel_width: 2.0
    selection: none
  shapley:
    method: sampling
    n_samples: 8
review:
  directions:
    a: increasing
  groups:
  - b
  adverse:
    output: low
    background: a > 1
display:
  names:
    a: Age
  units:
    a: years
  currency: $
statements:
  purpose: A sample.
chapters:
- summary
row_tables: true
fail_on:
- baseline
effort: 0.5
seed: 3
