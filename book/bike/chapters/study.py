# %% [markdown]
# # The study

# %% [markdown] tags=["lede"]
# Two very different models forecast bike rentals. Do they reason alike?

# %% tags=["parameters"]
config = "../report.yml"
model = None
data = None
target = None
settings = {}

# %%
import ihml

book = ihml.open_book(config, model=model, data=data, target=target, settings=settings)

# %% [markdown]
# The table counts the bikes that were rented on each day of 2011 and 2012 in a city’s sharing scheme, with
# the weather and the calendar ([Fanaee-T and Gama 2013](references.bib#fanaee2013)). This book retraces a
# talk by [Orduz 2021](references.bib#orduz2021), who fitted two models to it.
#
# - **Lasso** is a linear model on the features and all their products in pairs, with a penalty that sets
#   most coefficients to zero.
# - **XGBoost** is an ensemble of small trees.
#
# Both were tuned by cross-validation in time and fitted to the first 584 days. The last 147 days, from
# August to December 2012, test them. That is a forecast, for later dates and only some of the seasons,
# which is why the Summary flags drift. Both models also miss that period’s sudden dips, and predict too
# high on average. The explanations use the training days, unless they say otherwise. Row 284, the one day
# that is explained in detail, is 12 October 2011, a rainy Wednesday.

# %%
shown = ["date", "season", "weekday", "weathersit", "temp", "hum", "windspeed", "cnt"]
first_days = book.ex.table[shown].head(5).astype({"date": str}).round(1)
book.table(
    "bike-days", first_days, "The first five days.", {name: book.ex.labels.name(name) for name in shown}
)

# %% [markdown]
# ## The weather and the calendar

# %%
import pandas as pd

days = pd.concat([book.ex.table, book.test.table])
weather = ["temp", "hum", "windspeed"]
panels = ihml.new_axes(3, columns=1, height=1.3)
for ax, column in zip(panels, weather, strict=True):
    ax.plot(days["date"], days[column], linewidth=0.8)
    ax.set_title(book.ex.labels.axis(column), loc="left")
book.figure(
    "bike-weather", panels[0], days[["date", *weather]], "The three weather measurements, day by day."
)

calendar = ["season", "mnth", "weekday", "holiday", "workingday", "weathersit"]
panels = ihml.new_axes(6, height=1.9)
means = {column: days.groupby(column, observed=True)["cnt"].mean() for column in calendar}
for ax, (column, by_level) in zip(panels, means.items(), strict=True):
    ax.bar([level[:3] if column == "mnth" else level for level in by_level.index], by_level)
    ax.set_title(book.ex.labels.name(column), loc="left")
    ax.tick_params(axis="x", labelsize=8)
table = pd.concat(means, names=["feature", "level"]).reset_index()
book.figure("bike-calendar", panels[0], table, "Mean daily rentals by each categorical feature.")
