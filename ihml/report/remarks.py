"""Sentences that set one result beside another, or that tell a reader how to take it."""

import ihml

from ihml.diagnostics.comparison import contest
from ihml.methods.effects.partial_dependence import parting_features
from ihml.results.base import Result
from ihml.core.wording import listed
from ihml.report.scope import Case, Scope

SCALES = {
    "logit": "The numbers here are log-odds: 0 is a probability of 0.5, −2 is 0.12 and +2 is 0.88.",
    "softmax": "The numbers here are margins: the class with the largest margin is the likeliest.",
    "log": "The numbers here are logs: +0.1 raises the prediction by about 10%, and +0.7 doubles it.",
}


class Remarks(Scope):
    def show_contests(self) -> None:
        """The first model against each of the others."""
        for other in self.held_out[1:] if self.held_out[0].has_target else ():
            with self.if_applicable():
                self.say(contest(self.held_out[0], other).summary())

    def show_scale(self, result: Result) -> None:
        subject = result.parts[0].subject
        if subject.scale == "link" and subject.link in SCALES:
            self.styled("aside", "%s", SCALES[subject.link])

    def show_parting(self, dependence: Result, local_effects: Result) -> None:
        """Where the data lie and the two curves differ, what ALE says."""
        if parted := parting_features(dependence, local_effects):
            self.say(f"The two curves part for {listed(map(self.labels.name, parted))}. Going by ALE:")
            self.say(ihml.ale(self.explainers, parted).summary())

    def show_ranking_method(self) -> None:
        how = "how far the average prediction moves as one feature changes"
        if self.has_target:
            how = "how much the error grows when one feature’s values are shuffled among the rows"
        where = ", where errors are usually smaller than on the test data" * (
            self.has_target and bool(self.tests)
        )
        self.styled(
            "aside",
            "By %s: %s. It is measured on %s%s.",
            self.ranking.title.lower(),
            how,
            self.data_name,
            where,
        )

    def show_shuffled_table(self) -> None:
        if self.held_out is self.tests:
            self.say(
                "These results are for the test data. The second figure has those for the training data."
            )

    def show_directions(self) -> None:
        quantity = self.ex.subjects(self.ex.output())[0].quantity
        ways = {"increasing": "rise", "decreasing": "fall"}
        expected = [
            f"{ways[way]} with {self.labels.name(name)}"
            for name, way in self.settings.review.directions.items()
        ]
        self.say(f"The {quantity} should {listed(expected, 20)}.")

    def show_lime_left_out(self, case: Case) -> None:
        if not self.sound_lime(case):
            whose = " for at least one model" * (len(self.explainers) > 1)
            self.styled("aside", "LIME is left out: even when tuned, it fits this row too poorly%s.", whose)
