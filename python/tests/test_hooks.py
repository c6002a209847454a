import gc
import weakref

import pytest
from conftest import DEEPSEEK, MIXTRAL, TOY
from test_evaluator import LLAVA

import memest
from memest import EvaluatorV2, InputError, MemEvalHook, Template, hook_runner


def hook_for(name, run):
    class Hook(MemEvalHook):
        @staticmethod
        @hook_runner(name)
        def run_hooks(e):
            run(e)

    return Hook


def halve_seq(e):
    e.set_ccfg(lambda ccfg: setattr(ccfg, "s", ccfg.s // 2))


def test_a_hook_is_found_by_the_whole_name():
    hook_for("to", halve_seq)
    assert EvaluatorV2(TOY).ccfg.s == 1024
    hook_for("TOY", halve_seq)
    e = EvaluatorV2(TOY)
    e.set_strategy(tp=2)
    assert e.ccfg.s == memest.estimate(TOY)["job"]["seq"] == 512
    assert EvaluatorV2(TOY, no_hooks=True).ccfg.s == 1024
    e.update_config({**TOY, "name": "other"})
    assert e.ccfg.s == 1024


def test_a_given_hook_applies_to_any_model_and_can_be_swapped():
    e = EvaluatorV2(TOY, hook_cls=hook_for("another", halve_seq))
    e.set_config({**TOY, "seq": 64})
    assert e.ccfg.s == 32
    e.load_hook_cls(Template)
    assert e.ccfg.s == 64


@pytest.mark.parametrize("config", [MIXTRAL, DEEPSEEK])
def test_the_template_changes_nothing(config):
    assert (
        memest.estimate(config, hook_cls=Template())["stages"] == memest.estimate(config)["stages"]
    )


def test_a_hook_works_on_top_of_a_plugin():
    hook_for("mixtral", lambda e: e.set_norm_eval_fun(num_p=0))
    both = memest.estimate(MIXTRAL)
    assert [hook["id"] for hook in both["hooks"]] == ["mixtral", "Hook"]
    assert (
        both["stages"]
        == memest.estimate(MIXTRAL, hook_cls="template", formulas={"norm.params": 0})["stages"]
    )


def test_a_module_has_its_own_hook():
    before = memest.estimate(LLAVA)["parameters"]
    hook_for("clip_vision_model", lambda e: e.set_ffn_eval_fun(num_p=0))
    assert memest.estimate(LLAVA)["parameters"] == before - 24 * (2 * 1024 * 4096 + 4096 + 1024)


class VendorError(Exception):
    pass


@pytest.mark.parametrize("where", ["run_hooks", "set_ccfg", "formula", "search"])
def test_an_exception_reaches_the_caller_intact(where):
    error = VendorError("mine")

    def fail(*_):
        raise error

    def fail_with_tp(ccfg, ctx):
        return fail() if ccfg.t == 4 else None

    runs = {
        "run_hooks": fail,
        "set_ccfg": lambda e: e.set_ccfg(fail),
        "formula": lambda e: e.set_attn_eval_fun(score=fail),
        "search": lambda e: e.set_attn_eval_fun(score=fail_with_tp),
    }
    with pytest.raises(VendorError) as caught:
        memest.search(TOY, hook_cls=hook_for("x", runs[where]), devices=8, threads=4)
    assert caught.value is error
    assert caught.traceback[-1].name == "fail"


def test_a_failed_hook_leaves_the_evaluator_as_it_was(toy):
    peak = toy.estimate_peak()
    with pytest.raises(ZeroDivisionError):
        toy.load_hook_cls(hook_for("x", lambda e: (halve_seq(e), 1 / 0)))
    assert toy.estimate_peak() == peak


def test_a_search_calls_formulas_from_any_thread():
    options = {"devices": 8, "top": 0}
    in_python = {"attn.score": lambda ccfg, ctx: ccfg.s * ccfg.h * ccfg.vp}
    in_text = memest.search(TOY, formulas={"attn.score": "s * h * vp"}, threads=1, **options)
    assert memest.search(TOY, formulas=in_python, threads=4, **options) == in_text


def test_misuse_is_an_error_and_no_crash(toy):
    kept = []
    toy.set_ccfg(kept.append)
    with pytest.raises(InputError, match="only during their call"):
        _ = kept[0].h
    for formula, error, cause in (
        (lambda ccfg, ctx: toy.set_passes(swap_os=True), InputError, "may not call the evaluator"),
        (lambda ccfg, ctx: setattr(ccfg, "h", 1), InputError, "use set_ccfg"),
        (lambda ccfg, ctx: -1, InputError, "attn.score"),
        (lambda ccfg, ctx: "1", TypeError, "return a number"),
    ):
        toy.set_attn_eval_fun(score=formula)
        with pytest.raises(error, match=cause):
            toy.estimate_peak()
    with pytest.raises(TypeError, match="hook_runner"):
        type("Bare", (MemEvalHook,), {"run_hooks": staticmethod(halve_seq)})


def test_an_evaluator_with_a_hook_is_freed():
    reference = weakref.ref(EvaluatorV2(TOY, hook_cls=Template))
    gc.collect()
    assert reference() is None
