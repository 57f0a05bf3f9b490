# Settings for `ihml report --config report.yml`. Paths are relative to this file.
version: 1
# title: Loan default model
audience: documentation # or review, or teaching
# formats: [pdf, docx, png] # beside the HTML

models: model.joblib # or several by name: {Boosted trees: xgb.joblib, Logistic: glm.joblib}
# prepare: [clean.py:tidy, scaler.pkl] # what the training script did to the table, in order
# predict: scoring.py:predict # a function predict(model, X) that calls the model

data:
  train: train.csv
  # test: test.csv # held-out rows; or several by name: {Holdout: test.csv, Later: 2026.csv}
  # out_of_fold: cv_score # a column of cross-validated predictions
  # target: Status
  # predictions: score # a column of your own scores: ihml reproduces them, or writes no book
  # codes: {Sex: {Female: 0, Male: 1}} # the number that the model was given for each word
  # target_transform: log1p # if the model predicts this of the target
  # id_column: loan_id
  # time_column: opened
  # weights: weight
  # exposure: years
  # exposure_as: offset # or rate: how an XGBoost model was fitted
  # types: {zip: text} # how a text file's column was read for training, if the model cannot show it
  # features: [Income, Age] # the model's columns, if it does not say

# decision: # for two classes
#   threshold: 0.1
#   labels: [approve, decline]
#   costs: {false_positive: 1, false_negative: 8}

# explain:
#   rows: [highest, lowest, 12, {id: A17}, {query: "Age < 25"}]
#   output: bad # the class to explain
#   top_features: 8
#   features: [Income, Age] # for effect plots, in place of the most important
#   pairs: [[Income, Age]]
#   subset: "Home == 'rent'" # rows that get ICE curves of their own
#   vary: {Amount: down, Time: any} # what may change, to alter an explained row's decision
#   goal: [null, 0.1] # the prediction to reach, in place of the other decision
#   background: auto # or all, or a number of rows

# methods:
#   permutation: {compare: ratio, repeats: 10}
#   effects: {grid: 20, spacing: even}
#   lime: {n_features: 6, n_bins: 4}
#   shapley: {groups: {Wealth: [Assets, Debt]}} # each is one reason in the cases chapter

# review:
#   directions: {Income: decreasing}
#   groups: [Marital]
#   adverse: {output: bad, background: "Status == 'good'"}
#   limits: {overfitting: 0.05}
#   responses: {directions: Accepted for a year.}

# display:
#   names: {Income: Monthly income}
#   units: {Age: years}
#   levels: {hormon: {0: no therapy, 1: therapy}} # for the target's classes too
#   row: patient # or with its plural: [person, people]
#   currency: $ # the unit of the target

# privacy:
#   smallest_group: 5 # rarer levels are pooled; 1 shows every value, for public data
#   private: [Postcode] # columns of which no value is shown, beside ids, names and free text
#   public: [store_id] # columns that look like those, and may be shown

# statements: # text, or the name of a .md file
#   purpose: Ranks applications for a manual check.
#   out_of_scope: Pricing.
#   data_origin: Applications of 2021 to 2024.
#   limits: Untested on the self-employed.
#   monitoring: Recalibrated each quarter.
#   owner: Credit risk team
#   Changes since the last review: A key that is written as a title starts a section of your own.

# document: {version: 2.1, date: 2027-01-15, author: Model risk, word_template: house.docx} # for the cover

# teaching: {key: ../answers} # the answers to the exercises go to this folder, and leave the book

# chapters: [summary, performance, shapley, reproducibility] # built-in names, or paths of your own
# templates: templates # a folder whose files replace the built-in chapters of the same name

# fail_on: [any] # checks that make the command exit with 3
# keep_inputs: false # copy the model and the data into the report
# row_tables: false # export a line for every row behind ICE, beeswarm and scatter figures
# effort: 1 # multiplies every sample size
# n_jobs: 2
# scheduler: tcp://127.0.0.1:8786 # a Dask cluster for the model calls
seed: 0
