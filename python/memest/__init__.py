"""How much memory each device needs to train a language model.

`estimate`, `search`, `balance` and `diagnose` return what the program prints as JSON. `EvaluatorV2`
and the hooks are the API of HyperParallel's MemEst.
"""

from memest._api import balance, diagnose, estimate, search
from memest._context import Ctx
from memest._estimate import Estimate
from memest._evaluator import EvaluatorV2
from memest._hooks import MemEvalHook, hook_runner
from memest._layer_type import LayerType
from memest._logger import logger
from memest._native.engine import Error, InputError, PluginError
from memest._native.engine import version as __version__
from memest._template import Template
from memest._views import Ccfg

__all__ = [
    "Ccfg",
    "Ctx",
    "Error",
    "Estimate",
    "EvaluatorV2",
    "InputError",
    "LayerType",
    "MemEvalHook",
    "PluginError",
    "Template",
    "__version__",
    "balance",
    "diagnose",
    "estimate",
    "hook_runner",
    "logger",
    "search",
]
