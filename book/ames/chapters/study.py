# %% [markdown]
# # The study

# %% [markdown] tags=["lede"]
# Two models put a price on a house. What are they looking at?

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
# The table records 2,930 house sales in Ames, Iowa, each with 80 facts about the property
# ([De Cock 2011](references.bib#decock2011)). Chapter 16 of *Hands-On Machine Learning with R*
# ([Boehmke and Greenwell 2019](references.bib#boehmke2019)) uses it to introduce interpretable machine
# learning. This book retraces that chapter, with its 2,199 training houses and its settings.
#
# ## The two models
#
# **Stack** blends a ridge regression, a random forest and two boosted models through a final linear
# regression. The chapter’s own stack was fitted in H2O and cannot be refitted bit for bit, so this is a
# counterpart: expect its numbers to be close to the chapter’s, and not equal to them.
#
# **XGBoost** is the single boosted model with which the chapter shows Shapley values for trees: 3,944 trees
# of depth 3.
#
# ## The three houses
#
# Row 1824 is the house to which the chapter’s model gave its highest price, and row 138 the one with its
# lowest. Row 1316 is the house in the chapter’s Break Down table. The chapter counts from 1, and calls them
# 1825, 139 and 1317.
#
# ## Reading the names
#
# | Name | Meaning |
# | :-- | :-- |
# | `Gr_Liv_Area` | Living area above ground |
# | `Overall_Qual` | Quality of material and finish, on a scale of ten grades |
# | `Total_Bsmt_SF` | Area of the basement |
# | `First_Flr_SF`, `Second_Flr_SF` | Area of the ground floor, and of the floor above it |
# | `Year_Built`, `Year_Remod_Add` | Year of construction, and of the last remodelling |
# | `Garage_Cars` | How many cars the garage holds |
# | `Bsmt_Qual`, `Kitchen_Qual`, `Exter_Qual` | Grades of the basement, the kitchen and the exterior |
#
# ## How to use this book
#
# Each method has a chapter with five parts: the concept, the method by hand in a few lines of pandas, the
# results for these models, exercises, and how far to trust it. The code on a page is the code that ran. To
# run it yourself, start Python in this book’s `notebooks` folder and paste a page’s code in order, or open
# that page’s notebook in Jupyter. `book.explainers` is the list of the two models with their data, each an
# `ihml.Explainer`.
