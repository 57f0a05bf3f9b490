"""An executed chapter as the report keeps it."""

from typing import Any

from nbformat import v4

from ihml.report.blocks import KEY
from ihml.report.chapters import KERNELSPEC, Chapter


def ends_chapter(cell: Any) -> bool:
    blocks = (output.get("metadata", {}).get(KEY) or {} for output in cell.get("outputs", ()))
    return any(block.get("ends_chapter") for block in blocks)


def exported(notebook: Any, chapter: Chapter, audience: str) -> Any:
    """Without what differs from run to run (times, warnings, a model's chatter), and what never ran."""
    cells: list[Any] = []
    for cell in notebook.cells:
        if ends_chapter(cell):
            cells.append(v4.new_markdown_cell(cell.outputs[-1].data["text/markdown"]))
            break
        cell.metadata = {"tags": cell.metadata.tags} if cell.metadata.tags else {}
        if cell.cell_type == "code":
            cell.execution_count = 1 + sum(earlier.cell_type == "code" for earlier in cells)
            printed = "".join(output.text for output in cell.outputs if output.get("name") == "stdout")
            cell.outputs = [output for output in cell.outputs if "data" in output]
            for output in cell.outputs:
                if "execution_count" in output:
                    output.execution_count = cell.execution_count
            if printed and chapter.own:
                cell.outputs.insert(0, v4.new_output("stream", name="stdout", text=printed))
        cells.append(cell)
    for position, cell in enumerate(cells):
        cell.id = f"cell-{position}"
    about = {"chapter": chapter.slug, "audience": audience}
    return v4.new_notebook(cells=cells, metadata={"kernelspec": KERNELSPEC, KEY: about})
