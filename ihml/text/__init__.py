"""The sentences of each result's ``summary``, and the wording of numbers and lists for a chapter's own."""

from ihml.core.wording import Markup, counted, listed, number, percent

__all__ = ["Markup", "counted", "listed", "number", "percent"]
