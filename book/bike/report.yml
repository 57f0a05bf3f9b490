version: 1
title: How many bikes will be rented today?
audience: documentation
models: {Lasso: lasso.joblib, XGBoost: xgboost.joblib}
data:
  train: train.parquet
  test: test.parquet
  target: cnt
  time_column: date
  predictions: {Lasso: lasso_score, XGBoost: xgboost_score}
explain:
  rows: [284]
  features: [temp, hum, windspeed, days_since_2011, weathersit, season]
  pairs: [[temp, hum], [temp, windspeed], [hum, windspeed]]
  vary: {temp: any, hum: any, windspeed: any, weathersit: any} # the calendar stays as it is
  subset: mnth == "JUL"
display:
  names:
    cnt: rental count
    temp: temperature
    hum: humidity
    windspeed: wind speed
    days_since_2011: days since 2011
    weathersit: weather
    mnth: month
    workingday: working day
    yr: year
  units: {temp: °C, hum: "%"}
privacy: {smallest_group: 1} # the table is public
chapters:
  - summary
  - chapters/study.py
  - model-and-data
  - performance
  - features
  - cases
  - checks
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
  - chapters/beside-the-talk.py
  - reproducibility
keep_inputs: true # so that the notebooks run
