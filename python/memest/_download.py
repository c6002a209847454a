"""`download=True`: the only way in which memest opens a connection."""

import importlib
import re
from collections.abc import Callable
from typing import TypeVar

from memest._native import engine

_Result = TypeVar("_Result")

#: The engine's remedy for an id that it cannot find, whether a caller or a recipe named it.
_REMEDY = re.compile(r"download its config\.json: hf download ([\w./-]+) config\.json")


def _download(hub_id: str) -> None:
    try:
        hub = importlib.import_module("huggingface_hub")
    except ImportError as error:
        raise engine.InputError(
            f"{hub_id}: download=True needs huggingface_hub; pip install huggingface_hub"
        ) from error
    try:
        hub.hf_hub_download(hub_id, "config.json")
    except Exception as error:  # its errors share no base with those of its HTTP client
        raise engine.InputError(
            f"{hub_id}: cannot download its config.json ({error}); check the name and the "
            "connection, and for a gated model run `hf auth login`"
        ) from error


def with_downloads(read: Callable[[], _Result]) -> _Result:
    """Calls `read` again after downloading the config.json of each model that it lacks."""
    downloaded: set[str] = set()
    while True:
        try:
            return read()
        except engine.InputError as error:
            remedy = _REMEDY.search(str(error))
            if remedy is None or remedy[1] in downloaded:
                raise
        downloaded.add(remedy[1])
        _download(remedy[1])
