"""The book's wording of numbers and lists, for a chapter of your own."""

from ihml.core.wording import Markup, counted, listed, number, percent

__all__ = ["Markup", "counted", "listed", "number", "percent"]
