"""A diagnosis that can show itself."""

import html
from typing import Any


class Diagnosis(dict[str, Any]):
    """What `memest diagnose --json` holds. It prints as the program's text."""

    def __init__(self, document: dict[str, Any], text: str) -> None:
        super().__init__(document)
        self._text = text

    def __str__(self) -> str:
        return self._text

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        printer.text(self._text)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self._text)}</pre>"
