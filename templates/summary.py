# %% tags=["parameters"]
config = "../report.yml"
model = None
data = None
target = None
settings = {}

# %% tags=["setup"]
import ihml

book = ihml.open_book(config, model=model, data=data, target=target, settings=settings)

# %% tags=["setup"]
book.heading(book.settings.heading, level=1)
book.show_introduction()
book.show_contests()
book.show_purpose()

# %% tags=["review", "setup"]
book.heading("Findings")
book.show_flags()
book.show_gaps()
book.show_checks()
book.show_limits()

# %% tags=["setup"]
book.heading("What drives the predictions")
book.show_ranking_method()
book.say(book.ranking.summary())
book.figure(
    "drivers",
    book.ranking.plot(top=book.settings.explain.top_features),
    book.ranking,
    f"The leading features, by {book.ranking.title.lower()} on {book.data_name}.",
)

# %% tags=["documentation", "teaching", "setup"]
book.heading("What to look at")
book.show_flags()
with book.folded("Every check, with its evidence"):
    book.show_checks()
book.show_limits()
