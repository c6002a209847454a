import json
from pathlib import Path

import pytest
from conftest import TOY, program_json

import memest

GIB = 1 << 30
JOB = TOY | {"pp": 1, "device": "H100", "capacity": None}
CROWDED = (
    "[rank2]: torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 64.00 MiB. GPU 2 has a "
    "total capacity of 40.00 GiB of which 0 bytes is free. Process 7 has 39.00 GiB memory in use. "
    "Process 8 has 1.00 GiB memory in use. Of the allocated memory 512.00 MiB is allocated by "
    "PyTorch, and 0 bytes is reserved by PyTorch but unallocated.\n"
)


@pytest.fixture
def log():
    path = Path("run.log")
    path.write_text(CROWDED)
    return path


def test_a_log_alone_gives_a_cause(log):
    result = memest.diagnose(log)
    assert (result["outcome"], result["cause"]) == ("oom", "other_process")
    assert result["failures"][0]["capacity_bytes"] == 40 * GIB
    assert result["estimate"] is None
    assert str(result).startswith("Out of memory on rank 2")


def test_it_agrees_with_the_program(log):
    Path("job.json").write_text(json.dumps(JOB))
    result = memest.diagnose(log, "job.json", seq=512)
    assert result == program_json("diagnose", log, "job.json", "--seq", 512)
    assert result["estimate"]["job"]["seq"] == 512


def test_text_from_a_log_stays_text_in_a_notebook(log):
    arguments = {"num_layers": 2, "hidden_size": 64, "normalization": "<b>x"}
    lines = [f"  {name} {'.' * 30} {value}\n" for name, value in arguments.items()]
    log.write_text("--- arguments ---\n" + "".join(lines))
    page = memest.diagnose(log)._repr_html_()
    assert "cannot price" in page
    assert "<b" not in page


def test_calibration_takes_the_capacity_and_leaves_the_tensors(log):
    calibrated = memest.estimate(JOB, calibrate=log)
    assert calibrated["peak_bytes"] == memest.estimate(JOB)["peak_bytes"]
    assert any("a capacity of 40.0 GiB" in note for note in calibrated["assumptions"])


def test_a_missing_log_is_an_input_error():
    with pytest.raises(memest.InputError, match="cannot read the log"):
        memest.diagnose("absent.log")
