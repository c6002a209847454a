"""What the package does with the arguments and output paths that callers give it."""

import json
import os
from pathlib import Path

import pytest
from conftest import TOY

import memest


def test_a_list_of_configs_merges_as_they_would_one_by_one():
    Path("toy.json").write_text(json.dumps(TOY))
    longer = {"memest": 1, "seq": 2048}
    assert memest.estimate(["toy.json", longer])["job"]["seq"] == 2048
    assert memest.estimate([longer], (b"toy.json",))["job"]["seq"] == 1024
    assert memest.balance([Path("toy.json"), longer])["fits"]


def test_none_stands_for_no_limit_or_no_option():
    found = memest.search(TOY, devices=8, top=None, threads=None, margin=None, vary=None)
    assert len(found["results"]) > 10
    assert found == memest.search(TOY, devices=8, top=0)
    nothing = dict.fromkeys(["format", "hooks", "hooks_dirs", "env", "script_arguments"])
    assert memest.estimate(TOY, **nothing) == memest.estimate(TOY)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda e: memest.estimate(None), "a config takes a path"),
        (lambda e: memest.estimate(TOY, format=1), "format takes text"),
        (lambda e: memest.estimate(TOY, log_level="info"), "log_level takes a whole"),
        (lambda e: memest.estimate(TOY, no_hooks="no"), "no_hooks takes True or False"),
        (lambda e: memest.estimate(TOY, env=["A=1"]), "env takes a dict"),
        (lambda e: memest.estimate(TOY, hooks=[1]), "hooks takes the ids"),
        (lambda e: memest.estimate(TOY, formulas="a=1"), "formulas takes a dict"),
        (lambda e: memest.search(TOY, top="3"), "top takes a whole number from 0"),
        (lambda e: memest.search(TOY, top=-1), "top takes a whole number from 0"),
        (lambda e: memest.search(TOY, threads=2**40), "threads takes a whole"),
        (lambda e: memest.search(TOY, vary=[1]), "vary takes the names"),
        (lambda e: e.static_mem_stage("0"), "stage_id takes a whole"),
        (lambda e: e.logs_mem_stage(None), "stage_id takes a whole"),
        (lambda e: e.dynamic_mem_layer("NOT_REC_LAYER", 0.5), "stage_id takes a whole"),
        (lambda e: e.estimate_peak(spec_stage_id="0"), "spec_stage_id takes a whole"),
        (lambda e: e.estimate_peak(plot=3), "plot takes a path"),
        (lambda e: e.mem_fit("4GB"), "mem takes a finite number"),
        (lambda e: e.mem_fit(1, margin=float("nan")), "margin takes a finite number"),
        (lambda e: e.set_passes(swap_os="yes"), "swap_os takes True or False"),
        (lambda e: e.set_ccfg({"hidden": 8}), "set_ccfg takes a function"),
        (lambda e: e.bind(None, 1), "bind takes a slot's name"),
    ],
)
def test_a_wrong_type_is_named(toy, call, cause):
    with pytest.raises(memest.InputError, match=cause) as caught:
        call(toy)
    assert isinstance(caught.value, TypeError)


def test_a_nul_never_cuts_a_path(toy):
    Path("toy.json").write_text(json.dumps(TOY))
    for call in (
        lambda: memest.estimate("toy.json\0.bak"),
        lambda: memest.estimate(TOY, hooks_dirs=".\0x"),
        lambda: memest.estimate(TOY, device="toy.json\0.yaml"),
        lambda: toy.estimate().plot("a.svg\0x"),
    ):
        with pytest.raises(memest.InputError, match="NUL"):
            call()
    assert not Path("a.svg").exists()


def test_a_path_that_is_not_utf8_is_named():
    with pytest.raises(memest.InputError, match="cannot read"):
        memest.estimate(os.fsdecode(b"caf\xe9.json"))


def test_a_plot_replaces_only_a_plot(toy, capsys):
    Path("toy.json").write_text(json.dumps(TOY))
    with pytest.raises(memest.InputError, match=r"toy\.json: memest will not overwrite"):
        memest.estimate("toy.json").plot("toy.json")
    with pytest.raises(memest.InputError, match="will not overwrite"):
        toy.estimate_peak(verbose=True, plot="toy.json")
    assert json.loads(Path("toy.json").read_text()) == TOY
    assert capsys.readouterr().out == ""

    toy.estimate_peak(plot="a.svg")
    memest.estimate(TOY, name="second").plot("a.svg")
    assert "second" in Path("a.svg").read_text()


def test_a_size_without_its_unit_draws_a_warning(caplog):
    memest.estimate(TOY, capacity=80)
    memest.balance(TOY, margin=70)
    assert "capacity is only 80 bytes" in caplog.text
    assert "margin is only 70 bytes" in caplog.text
