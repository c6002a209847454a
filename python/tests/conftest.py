import json
import subprocess
import sys
from pathlib import Path

import pytest

import memest

ROOT = Path(__file__).parents[2]
MIB = 1 << 20
MIXTRAL = ROOT / "test_cases/mixtral/default.yaml"
DEEPSEEK = ROOT / "test_cases/deepseek3/default.yaml"

TOY = {
    "memest": 1,
    "name": "toy",
    "layers": 8,
    "hidden": 1024,
    "heads": 8,
    "ffn": 4096,
    "vocab": 8192,
    "seq": 1024,
    "pp": 2,
    "micro_batches": 4,
    "device": "cpu",
    "capacity": "4GB",
}


def run_program(*words):
    """The `memest` command that was installed with the package."""
    program = Path(sys.executable).with_name("memest")
    return subprocess.run([program, *map(str, words)], capture_output=True, text=True, check=False)


def program_json(*words):
    return json.loads(run_program(*words, "--json").stdout)


@pytest.fixture(autouse=True)
def _apart(tmp_path, monkeypatch):
    """Each test has its own folder and its own registered hooks."""
    monkeypatch.chdir(tmp_path)
    hooks = memest.MemEvalHook
    monkeypatch.setattr(hooks, "hook_registry", dict(hooks.hook_registry))


@pytest.fixture
def toy():
    return memest.EvaluatorV2(TOY)
