"""A papermill engine that keeps its connection to the kernel, since each new one takes 0.2 s."""

import logging
from typing import Any

from papermill.clientwrap import PapermillNotebookClient
from papermill.engines import Engine, papermill_engines

from ihml.report.run.notebooks import ends_chapter

NAME = "ihml"


class SharedKernelEngine(Engine):
    @classmethod
    def execute_managed_notebook(cls, nb_man: Any, kernel_name: str, **given: Any) -> None:
        def after_cell(cell: Any, cell_index: int, **_: Any) -> None:
            given["after_cell"]()
            for later in client.nb.cells[cell_index + 1 :] if ends_chapter(cell) else ():
                later.metadata.tags.append(client.skip_cells_with_tag)

        client = PapermillNotebookClient(
            nb_man, km=given["km"], on_cell_executed=after_cell, record_timing=False
        )
        client.kc = given["kc"]
        client.execute()


papermill_engines.register(NAME, SharedKernelEngine)
# A chapter need not declare the parameters that it has no use for.
logging.getLogger("papermill").addHandler(logging.NullHandler())
