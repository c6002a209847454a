import pytest
from conftest import DEEPSEEK, MIB, MIXTRAL, TOY, program_json

from memest import EvaluatorV2, InputError, LayerType, logger

LLAVA = {"model_type": "llava", "text_config": {"model_type": "llama", "num_hidden_layers": 2}}


def test_results_have_the_shapes_and_units_of_memest():
    e = EvaluatorV2(DEEPSEEK)
    stages = program_json("run", DEEPSEEK)["stages"]
    insights = e.estimate_peak_insight()
    assert len(insights) == 16
    assert insights[3]["Static"] == e.static_mem_stage(3) == stages[3]["static_bytes"] // MIB
    assert insights[3]["OptimizerStates"] == stages[3]["breakdown"]["optimizer"] // MIB
    assert insights[0]["Node Log"] == e.logs_mem_stage(0)
    assert list(e.logs_mem_stage(0))[:2] == [(0, 0, "", "E"), (0, 0, 0, "F")]
    # Four experts of three matrices on each device, and one shared, in two bytes.
    expert = 3 * 7168 * 2048 * 2 // MIB
    record = e.logs_mem_stage(0)[0, 0, 3, "F"]
    assert (record["routed_exp_param"], record["shared_exp_param"]) == (4 * expert, expert)
    assert len(e.static_mem_layer(LayerType.FULL_REC_LAYER, 0)) == 2
    assert e.static_mem_layer("NOT_REC_LAYER", 1) == e.logs_mem_stage(1)[1, 0, 4, "F"]["_param"]
    assert e.static_mem_layer(LayerType.OUTPUT_LAYER, 0) == 0
    assert e.estimate_layer_memory()["layers_description"][0]["type"] == "HEAD"
    assert (e.get_model_name(), e.get_num_layers()) == ("deepseek3", 62)
    with pytest.raises(InputError, match="no stage -1"):
        e.static_mem_stage(-1)


def test_mem_fit_counts_in_mb(toy):
    assert toy.get_max_device_memory() == 4096
    assert toy.mem_fit(4096)
    assert not toy.mem_fit(4097)
    assert toy.mem_fit(4097, tolerance=1)
    assert not toy.mem_fit(4096, margin=1)


def test_mem_fit_warns_where_only_the_live_tensors_fit(caplog):
    peak = EvaluatorV2(MIXTRAL).estimate_peak()
    assert EvaluatorV2(MIXTRAL, capacity=(peak + 1) * MIB).mem_fit(peak)
    assert "which does not" in caplog.text


def test_ranges_of_recompute_reach_the_strategy_and_the_formulas():
    ranges = [{"first": 1, "count": 2, "mode": "selective", "ops": ["ffAct"]}]
    e = EvaluatorV2(TOY, recompute_ranges=ranges)
    strategy, peak = e.get_strategy(), e.estimate_peak()
    assert (strategy["sel_rec"], e.ccfg.sel_rec, e.ccfg.full_rec, e.ccfg.offset) == (
        [2, 0],
        True,
        False,
        0,
    )
    e.set_strategy(**strategy)
    assert e.estimate_peak() == peak
    keeps = {}
    e.set_ffn_eval_fun(
        activation=lambda ccfg, ctx: keeps.update({ctx.current_lay_id: ccfg.rec_op.ffAct})
    )
    e.estimate_peak()
    assert [keeps[layer] for layer in range(4)] == [1, 0, 0, 1]


def test_has_op_leaves_the_gradients_alone(toy):
    toy.set_strategy(dp=4)
    toy.ccfg.has_op = 1
    assert (toy.ccfg.sharding, toy.ccfg.has_grad_shard) == ("zero3", False)


def test_estimate_peak_says_what_it_left_out(caplog):
    e = EvaluatorV2({**TOY, "unmodelled": ["a thing"]})
    assert e.estimate_peak() == e.estimate_peak()
    assert caplog.text.count("left out: a thing") == 1


@pytest.mark.parametrize("config", [MIXTRAL, DEEPSEEK, TOY])
def test_a_strategy_can_be_set_back(config):
    e = EvaluatorV2(config)
    strategy, peak = e.get_strategy(), e.estimate_peak()
    assert " ".join(strategy) == "dp tp pp ep cp vpp op gbs sched offset full_rec sel_rec"
    e.set_strategy(full_rec=not strategy["full_rec"])
    assert e.estimate_peak() != peak
    e.set_strategy(**strategy)
    assert (e.get_strategy(), e.estimate_peak()) == (strategy, peak)


def test_both_spellings_of_a_strategy(toy):
    toy.set_strategy(dp=4, mp=2, mb=8, mbs=3, op=2)
    assert (toy.ccfg.t, toy.ccfg.m, toy.ccfg.gbs, toy.get_strategy()["op"]) == (2, 8, 96, 2)
    toy.set_strategy(tp=4, m=2, op=1)
    assert (toy.ccfg.t, toy.ccfg.m, toy.ccfg.has_op) == (4, 2, 0)
    with pytest.raises(InputError, match="twice"):
        toy.set_strategy(tp=2, mp=4)
    with pytest.raises(InputError, match="heads"):
        toy.set_strategy(tp=3)
    assert toy.ccfg.t == 4


def test_op_holds_while_dp_changes():
    e = EvaluatorV2(TOY, dp=2, sharding="zero1")
    e.set_strategy(dp=8, op=2)
    assert e.get_strategy()["op"] == 2


def test_set_ccfg_guards_the_strategy_and_never_compounds(toy):
    def double(ccfg):
        ccfg.s *= 2
        ccfg.n_softmax = 1  # as it is
        ccfg.rec_op.ffAct = 0

    toy.set_ccfg(double)
    toy.set_strategy(tp=2)
    assert (toy.ccfg.s, toy.ccfg.rec_op.ffAct, toy.ccfg.rec_op.normOp) == (2048, 0, 1)
    with pytest.raises(InputError, match="set_strategy"):
        toy.set_ccfg(lambda ccfg: setattr(ccfg, "t", 4))
    with pytest.raises(AttributeError, match="did you mean 'hidden'"):
        toy.set_ccfg(lambda ccfg: ccfg.hiden)
    toy.reset_config()
    assert (toy.ccfg.s, toy.ccfg.t) == (1024, 1)


def test_a_formula_sees_its_layer_and_is_not_multiplied_twice(toy):
    seen = set()

    def activations(ccfg, ctx):
        seen.add((ctx.current_node, ctx.current_stage_id, ctx.current_lay_id, ctx.micro_factor))
        assert (ctx.seq_chunks, ctx.swap_os, ctx.dropless_tok_factor) == (1, False, 1)
        return ctx.micro_factor * ccfg.s * ccfg.h

    toy.set_body_eval_fun(dyn_activ=activations)
    assert toy.logs_mem_stage(0)[0, 0, 0, "N"]["_activ"] == 2
    assert seen == {(LayerType.NOT_REC_LAYER, n // 4, n, 2 - n // 4) for n in range(8)}
    toy.set_body_eval_fun(dyn_activ=lambda ccfg, ctx: MIB)
    assert toy.logs_mem_stage(0)[0, 0, 0, "N"]["_activ"] == 2


def test_groups_constants_and_text(toy):
    toy.set_head_eval_fun(0)
    toy.set_tail_eval_fun(stat_p=3 * MIB, stat=0)
    toy.set_body_eval_fun(LayerType.FULL_REC_LAYER, 0)
    toy.set_pp_micro_factor_eval_fun("1f1b", lambda ccfg, ctx: 3 + ctx.current_stage_id)
    assert toy.static_mem_layer(LayerType.EMBEDDING_LAYER, 0) == 0
    assert toy.static_mem_layer(LayerType.OUTPUT_LAYER, 1) == 3
    assert toy.dynamic_mem_layer(LayerType.FULL_REC_LAYER, 0) == 0
    assert toy.dynamic_mem_layer(LayerType.NOT_REC_LAYER, 0) > 0
    assert toy.all_stage_micro_factors() == [[3], [4]]
    before = toy.estimate()["parameters"]
    toy.set_attn_eval_fun("10*h*h")
    assert toy.estimate()["parameters"] == before + 8 * 6 * 1024**2
    with pytest.raises(InputError, match="did you mean 'stat_os'"):
        toy.set_head_eval_fun(stat_oss=0)


def test_a_multimodal_model_answers_for_each_module():
    e = EvaluatorV2(LLAVA)
    assert e.get_num_layers() == [24, 0, 2]
    e.set_strategy(model_name="clip_vision_model", full_rec=True)
    recomputed = {name: one["full_rec"] for name, one in e.get_strategy().items()}
    assert recomputed == {"vision": True, "projector": False, "llava": False}
    assert (0, 0, "vision.23", "F") in e.logs_mem_stage(0)


def test_printing_and_tracing(capsys):
    def score(ccfg, ctx):
        return ccfg.s

    e = EvaluatorV2(TOY, trace_fun=score)
    e.set_attn_eval_fun(score=score)
    e.print_stages()
    EvaluatorV2(TOY, 0, None, "attn.proj").estimate_peak(spec_stage_id=1)
    logger.output("%d MB", 5)
    printed = capsys.readouterr().out
    for text in ("score(s=1024) = 1024", "1E 4N", "attn.proj in layer 0", "Fits", "5 MB"):
        assert text in printed
