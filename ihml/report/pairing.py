"""Open a book's study; for a comparison, the old model's beside it."""

from dataclasses import replace

import numpy as np

from ihml.core.errors import IhmlError
from ihml.core.privacy import decide_jointly
from ihml.diagnostics.choices import table_name
from ihml.diagnostics.compare import require_comparable
from ihml.diagnostics.overlap import fitted_on
from ihml.explainer import Explainer
from ihml.report.settings import Settings
from ihml.report.study import Study, open_study


def study_of(settings: Settings) -> Study:
    if settings.previous is None:
        return large_enough(open_study(settings, settings))
    old, new = open_study(settings.previous, settings), open_study(settings, settings)
    require_comparable(old.explainers[0], new.explainers[0])
    return large_enough(side_by_side(old, new))


def large_enough(study: Study) -> Study:
    """Refuse a study in which a table, of either side, is too small for its scores to be shown."""
    for side in filter(None, [study, study.previous]):
        for table, ex in side.by_table().items():
            if table is None or study.settings.chapters != ["cases"]:  # cases score no test table
                scored = 0 if ex.y is None else np.count_nonzero(ex.rows.weights[~np.isnan(ex.y)])
                ex.labels.privacy.require_enough(int(scored), ex.labels.table)
    return study


def side_by_side(old: Study, new: Study) -> Study:
    """Both in the same words, and without the test rows that either was fitted on."""
    first, second = old.explainers[0], new.explainers[0]
    privacy = decide_jointly([(ex.labels.privacy, ex.X) for ex in (first, second)])
    wording = {
        "names": {**first.labels.names, **second.labels.names},
        "units": {**first.labels.units, **second.labels.units},
        "levels": {**first.labels.levels, **second.labels.levels},
        "decisions": second.labels.decisions,
        "noun": second.labels.noun,
        "plural": second.labels.plural,
        "privacy": privacy,
        "rows": {},
        "models": ("New", "Old"),
        "classes": second.labels.classes,
    }
    counts, kept = {}, {}
    for table in new.tables:
        seen = [
            fitted_on(
                ex,
                one.tables[table][0],
                ex.id_column or second.id_column,
                ex.time_column or second.time_column,
            )
            for one, ex in ((old, first), (new, second))
        ]
        kept[table] = new.tables[table][0].rows.weights * ~(seen[0] | seen[1])
        counts[table] = int((seen[0] | seen[1]).sum())
        if not kept[table].any():
            raise IhmlError(
                f"Every row of {table_name(table)} is in a training table, so none can judge the models. "
                "Name another under data.test."
            )

    def named(study: Study, name: str) -> Study:
        def worded(ex: Explainer) -> Explainer:
            ex = ex._relabelled(**wording)
            ex.name = name
            return ex.for_output([second.classes[at] for at in second.outputs]) if ex.classes else ex

        tables = {table: [worded(own[0]._weighted(kept[table]))] for table, own in study.tables.items()}
        return replace(study, explainers=[worded(study.explainers[0])], tables=tables, compared=True)

    # Without a test table that has the target, groups are checked on the training table, which may lack them.
    scored = next((own[0] for own in old.tables.values() if own[0].has_target), first)
    groups = [name for name in new.settings.review.groups if name in scored.table]
    review = old.settings.review.model_copy(update={"groups": groups})
    previous = replace(named(old, "Old"), settings=old.settings.model_copy(update={"review": review}))
    return replace(named(new, "New"), previous=previous, left_out=counts)
