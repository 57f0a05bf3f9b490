"""What a page is made of. A chapter emits these blocks, and each output renders them in its own way.

A field called ``markdown``, and a table's cells, are markup. Every other string is text.
"""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter


class Heading(BaseModel):
    kind: Literal["heading"] = "heading"
    text: str
    level: int


class Text(BaseModel):
    kind: Literal["text"] = "text"
    markdown: str
    style: str = ""  # a class of the style sheet: "lede", "aside" or "tiles"
    ends_chapter: bool = False


class Statement(BaseModel):
    """The model's author's own Markdown, which may format and link but never run or load anything."""

    kind: Literal["statement"] = "statement"
    text: str


class Code(BaseModel):
    kind: Literal["code"] = "code"
    source: str


class Figure(BaseModel):
    """Its picture is ``figures/NAME.svg``, and its numbers are in ``tables/NAME.csv``."""

    kind: Literal["figure"] = "figure"
    name: str
    caption: str


class Table(BaseModel):
    kind: Literal["table"] = "table"
    name: str
    caption: str
    header: list[str]
    lines: list[list[str]]
    flush_right: list[bool]
    style: str = ""


class Box(BaseModel):
    kind: Literal["box"] = "box"
    style: str  # "flagged", "gap", "algorithm" or "exercise"
    title: str
    markdown: str
    name: str = ""  # for links to it


class Fold(BaseModel):
    kind: Literal["fold"] = "fold"
    title: str
    blocks: list[Block]


Block = Annotated[
    Heading | Text | Statement | Code | Figure | Table | Box | Fold, Field(discriminator="kind")
]
Fold.model_rebuild()
KEY = "ihml"  # under which an output's metadata holds its block
read_block: Callable[[Any], Block] = TypeAdapter(Block).validate_python
