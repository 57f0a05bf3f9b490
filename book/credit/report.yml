version: 1
title: Review of a credit risk model
audience: review
document: {version: "1.0", date: 2027-01-02, author: The ihml project}
models: {Boosted trees: trees.joblib, Logistic: logistic.joblib}
data:
  train: train.csv
  test: test.csv
  target: Status
  id_column: Application
  predictions: {Boosted trees: trees_score, Logistic: logistic_score}
decision:
  threshold: 0.25
  labels: [accept, refer]
  costs: {false_positive: 1, false_negative: 3}
explain:
  output: bad
  rows: [highest, {id: A0010}, lowest]
  top_features: 6
  vary: {Amount: down, Time: any, Price: any, Assets: up, Expenses: down, Debt: down, Income: up}
review:
  directions: {Income: decreasing, Seniority: decreasing, Amount: increasing}
  groups: [Age, Marital]
  adverse: {output: bad, background: Status == "good"}
  responses:
    groups: >
      Accepted for a referral, which a person then decides. The groups that are referred more often also
      have more bad loans, and neither age nor marital status is a feature.
display:
  names:
    Seniority: Job seniority
    Time: Loan term
    Records: Past records
    Job: Type of job
    Amount: Loan amount
    Price: Purchase price
  units: {Seniority: years}
keep_inputs: true # the table is public, and the notebooks then run
statements:
  purpose: >
    To estimate the chance that a consumer loan turns out **bad**, so that risky applications go to a
    person for a closer look. Boosted trees is the candidate; Logistic is a simpler challenger. This is
    a demonstration on public data, and no lender uses it.
  out_of_scope: >
    Any real lending decision. The model must not refuse an application by itself, set a price, or score
    a business.
  data_origin: origin.md
  limits: |
    - The table holds only loans whose outcome is known, so it says nothing of applicants who were turned away.
    - It has no dates. The test rows are a random quarter, and cannot show how the model ages.
    - Age and marital status are not features, but other features can stand in for them.
  # Monitoring and owner are left out on purpose, to show how a review marks a gap.
