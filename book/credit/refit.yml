version: 1
audience: review
models: trees-2.joblib
data:
  train: train-2.csv
  test: test-2.csv
  target: Status
  id_column: Application
  predictions: score
decision:
  threshold: 0.25
  labels: [accept, refer]
  costs: {false_positive: 1, false_negative: 3}
explain: {output: bad}
review:
  directions: {Income: decreasing, Seniority: decreasing, Amount: increasing}
  groups: [Age, Marital]
display:
  names: {Financed: Share financed}
  units: {Financed: "%"}
keep_inputs: true # the table is public, and the notebooks then run
