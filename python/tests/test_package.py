import importlib.metadata
import json
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import DEEPSEEK, MIB, MIXTRAL, ROOT, TOY, program_json, run_program

import memest

PACKAGE = Path(memest.__file__).parent


def test_the_wheel_is_whole():
    assert memest.__version__ == importlib.metadata.version("memest")
    assert run_program("--version").stdout == f"memest {memest.__version__}\n"
    assert (PACKAGE / "py.typed").exists()
    assert (PACKAGE / "_native/engine.pyi").exists()
    assert Path(memest.estimate(MIXTRAL)["hooks"][0]["path"]).is_relative_to(PACKAGE.resolve())
    assert run_program("run", MIXTRAL, "--fit", "--set", "capacity=1GB").returncode == 1


def test_importing_needs_no_pytorch():
    code = "import sys, memest, memest.census; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_walkthrough_agrees_with_the_program():
    example = [sys.executable, ROOT / "examples/walkthrough.py", ROOT / "test_cases", "plot.svg"]
    lines = subprocess.run(example, capture_output=True, text=True, check=True).stdout.splitlines()
    mixtral = program_json("run", MIXTRAL)
    static, dynamic = (
        mixtral["stages"][1][f"{part}_bytes"] // MIB for part in ("static", "dynamic")
    )
    assert f"peak: {mixtral['peak_bytes'] // MIB} MB" in lines
    assert f"stage 1: {static} MB static, {dynamic} MB dynamic" in lines
    fields = ["swap_os=true", "bytes_compute=1", "s=1024", "n_attMM=5", "dp=8", "tp=8", "m=128"]
    options = [word for field in fields for word in ("--set", field)]
    customized = program_json("run", DEEPSEEK, "--formula", "attn.params=10*h*h", *options)
    assert f"customized peak: {customized['peak_bytes'] // MIB} MB" in lines
    assert f"with the template afterwards: {customized['peak_bytes'] // MIB} MB" in lines
    plain = program_json("run", DEEPSEEK)["peak_bytes"] // MIB
    assert f"with the template from the start: {plain} MB" in lines
    assert "</svg>" in Path("plot.svg").read_text()


def test_the_functions_return_what_the_json_holds():
    assert memest.estimate(MIXTRAL, seq=2048) == program_json("run", MIXTRAL, "--seq", 2048)
    assert memest.balance(DEEPSEEK, margin="10GB") == program_json(
        "balance", DEEPSEEK, "--margin", "10GB"
    )
    found = memest.search(MIXTRAL, vary=["pp", "recompute"], top=3)
    assert found == program_json("search", MIXTRAL, "--vary", "pp,recompute", "--top", 3)
    best = found["results"][0]
    assert memest.estimate(MIXTRAL, **best["set"])["peak_bytes"] == best["peak_bytes"]


def test_configs_of_each_form_merge_left_to_right():
    class Config:
        def to_dict(self):
            return TOY

    Path("longer.json").write_text(json.dumps({"memest": 1, "seq": 2048}))
    assert memest.estimate(Config(), Path("longer.json"))["job"]["seq"] == 2048
    assert memest.estimate("longer.json", TOY)["job"]["seq"] == 1024


def test_an_estimate_shows_itself_and_keeps_text_as_text():
    result = memest.estimate(TOY, name='<b>&"')
    assert str(result).startswith("Fits")
    page = result._repr_html_()
    assert "<pre>Fits" in page
    assert "<svg" in page
    assert "<b>" not in page
    assert str(pickle.loads(pickle.dumps(result))) == str(result)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"hiden": 5}, "did you mean 'hidden'"),
        ({"seq": float("nan")}, "must be a whole number"),
        ({"seq": object()}, "cannot hold"),
        ({"formulas": {"attn.parms": 1}}, "attn.params"),
        ({"hook_cls": int}, "subclass of MemEvalHook"),
    ],
)
def test_bad_input_is_named(options, cause):
    with pytest.raises(memest.InputError, match=cause):
        memest.estimate(TOY, **options)


def test_a_config_that_holds_itself_is_refused():
    endless = dict(TOY)
    endless["formulas"] = endless
    with pytest.raises(memest.InputError, match="limit"):
        memest.estimate(endless)


def test_a_vendor_builds_a_plugin_against_the_package():
    assert run_program("hooks", "new", "acme").returncode == 0
    build = [
        "cc",
        "-shared",
        "-fPIC",
        "-I",
        PACKAGE / "include",
        "acme/acme.c",
        "-o",
        "acme/acme.so",
    ]
    subprocess.run(build, check=True)
    assert memest.estimate("acme/job.yaml", hooks_dirs="acme")["hooks"][0]["id"] == "acme"
    Path("acme/broken.so").write_text("not a library")
    with pytest.raises(memest.PluginError, match=r"broken\.so"):
        memest.estimate(TOY, hooks_dirs=["acme"])
