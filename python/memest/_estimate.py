"""An estimate that can show itself."""

import html
import os
from typing import Any

from memest import _arguments as check
from memest._native import engine


class Estimate(dict[str, Any]):
    """What `memest run --json` holds. It prints as the table, and plots itself in a notebook."""

    def __init__(self, document: dict[str, Any], table: str, svg: str) -> None:
        super().__init__(document)
        self._table = table
        self._svg = svg

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Writes the SVG of `memest run --plot`."""
        engine.write_whole(check.path("plot", path), self._svg)

    def __str__(self) -> str:
        return self._table

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        printer.text(self._table)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self._table)}</pre>\n{self._svg[self._svg.index('<svg') :]}"
