"""MemEst's API beyond its walkthrough.

A layer of the toy has 4 Mi parameters in attention, 12 Mi in its MLP and 2048 in its norms, and
each end a matrix of 8 Mi. A parameter takes 18 bytes. The stages hold 2 and 1 micro-batches.
"""

import copy
import json
from pathlib import Path

import pytest
from conftest import DEEPSEEK, MIB, TOY
from test_evaluator import LLAVA

import memest
from memest import EvaluatorV2, InputError, LayerType, MemEvalHook, Template, hook_runner

E, N, S, F, OUT = LayerType
LAYER = 16 * MIB + 2048
ENDS = 16 * MIB + 1024


def parameters(e):
    return e.estimate()["parameters"]


def initials(insight):
    return "".join(key[3] for key in insight["Node Log"])


def test_a_partition_is_priced_for_one_call(toy):
    stages = [[[E, F, F, S, N, N, N]], [["FULL_REC_LAYER", N, OUT]]]
    before = toy.estimate_peak()
    first, last = toy.estimate_peak_insight(stages)
    assert (initials(first), initials(last)) == ("EFFSNNN", "FNO")
    assert (first["Static"], last["Static"]) == (144 + 6 * 288, 2 * 288 + 144)
    ranges = [(0, 2, "full"), (2, 1, "selective"), (6, 1, "full")]
    same = EvaluatorV2(
        TOY,
        layers_per_chunk=[6, 2],
        recompute_ranges=[dict(zip(("first", "count", "mode"), r, strict=True)) for r in ranges],
    )
    assert toy.estimate_peak(stages) == toy.estimate_peak(stages=stages) == same.estimate_peak()
    assert toy.estimate_peak() == before != same.estimate_peak()


def test_both_orders_of_estimate_peak(toy, capsys):
    stages = [[[E, N, N, N, N]], [[N, N, N, N, OUT]]]
    outputs = set()
    for arguments in ((False, 1, "a.svg"), (None, False, 1, "a.svg"), (stages, False, 1, "a.svg")):
        Path("a.svg").unlink(missing_ok=True)
        outputs.add((toy.estimate_peak(*arguments), "layer" in capsys.readouterr().out))
        assert Path("a.svg").exists()
    assert outputs == {(toy.estimate_peak(), True)}


def test_a_partition_is_checked(toy, caplog):
    with pytest.raises(TypeError, match=r"\[stage\]\[chunk\]"):
        toy.estimate_peak([[E, N], [N, OUT]])
    with pytest.raises(InputError, match="pp is 2"):
        toy.estimate_peak([[[E, N, OUT]]])
    assert toy.estimate_peak_insight([[[N]], [[N, N]]])[1]["Static"] == 2 * 288
    assert "the partition has 3 layers, but the model has 8" in caplog.text
    assert toy.get_num_layers() == 8


def test_a_partition_of_a_multimodal_model():
    e = EvaluatorV2(LLAVA)
    (stage,) = e.estimate_peak_insight([[[E, *[F] * 23, N, OUT, E, S, F, OUT]]])
    assert initials(stage) == "E" + "F" * 23 + "NOO" + "ESFO"
    assert initials(e.estimate_peak_insight([[[E, F, N, OUT]]])[0]).endswith("NOOEFNO")


def test_print_stages(toy, capsys):
    stages = [[[E, F, F, N], [N, N, N]], [[S], [OUT]]]
    toy.print_stages(stages)
    toy.print_stages(stages, 1)
    toy.print_stages(spec_stage_id=0)
    assert capsys.readouterr().out.splitlines() == [
        "stage _0 : [['1E', '2F', '1N'], ['3N']]",
        "stage _1 : [['1S'], ['1O']]",
        "stage _1 : [['1S'], ['1O']]",
        "stage _0 : [['1E', '4N']]",
    ]


def test_the_balancers_second_format(toy, caplog):
    toy.set_body_eval_fun(dyn_activ=5 * MIB, dyn_comm=0, stat=7 * MIB)
    toy.set_body_eval_fun(F, dyn_activ=MIB)
    assert toy.estimate_layer_memory(2) == toy.estimate_layer_memory(None, ppb_format=2)
    head, body, tail = toy.estimate_layer_memory(ppb_format=2)["layers_description_new"]
    assert (head["type"], body["nb_layer"], tail["type"]) == ("HEAD", 8, "TAIL")
    assert (body["options"], body["memory_parameter"]) == (["NONE", "FULL"], 7)
    assert body["memory_activation"] == {"NONE": 5, "FULL": 1}
    assert body["backward_time"]["FULL"] > body["backward_time"]["NONE"]
    assert body["backward_time"]["NONE"] > body["forward_time"]["NONE"]
    with pytest.raises(InputError, match="1 or 2"):
        toy.estimate_layer_memory(ppb_format=3)

    ascend = EvaluatorV2(TOY, device="Ascend-910B").estimate_layer_memory()
    on_cpu = EvaluatorV2(TOY)
    times = on_cpu.estimate_layer_memory(device_type="A2")["layers_description"][1]["time"]
    assert times == ascend["layers_description"][1]["time"]
    assert on_cpu.estimate_layer_memory(1, "abacus") == on_cpu.estimate_layer_memory() != ascend
    assert "device_type is left out" in caplog.text


def write_evaluator_file(attention, **more):
    document = {"base_arch_mem_comp": {"attention": {"num_param_fun": attention}}, **more}
    Path("eval.yaml").write_text(json.dumps(document))


def test_the_evaluator_file_is_read_again():
    write_evaluator_file(0, passes={"swap_optimizer": True})
    e = EvaluatorV2(TOY, eval_yml="eval.yaml", format="memest")
    assert (parameters(e), e.ctx.swap_os) == (ENDS + 8 * (LAYER - 4 * MIB), True)
    e.set_strategy(tp=2)
    e.set_norm_eval_fun(num_p=0)
    e.set_ffn_eval_fun(num_p=lambda ccfg, ctx: 0)
    e.set_passes(vpp_less_mem=True)
    write_evaluator_file("num_params_attn")
    e.import_eval_yaml()
    assert parameters(e) == ENDS + 8 * LAYER
    assert (e.ccfg.t, e.ctx.swap_os, e.ctx.vpp_less_mem) == (2, False, False)
    write_evaluator_file(1)
    e.update_config({**TOY, "layers": 2})
    assert parameters(e) == ENDS + 2 * (LAYER - 4 * MIB + 1)
    write_evaluator_file("num_params_nothing")
    with pytest.raises(InputError, match=r"eval\.yaml:1"):
        EvaluatorV2(TOY, eval_yml="eval.yaml")


def test_a_hook_beats_the_evaluator_file_and_a_name_keeps_the_plugins_formula():
    class Hook(MemEvalHook):
        @hook_runner("toy")
        def run_hooks(e):
            e.set_attn_eval_fun(num_p=0)

    names = {"qkv": "attn_qkv_activations", "num_param_fun": "num_params_mla"}
    Path("eval.yaml").write_text(json.dumps({"base_arch_mem_comp": {"attention": names}}))
    assert parameters(EvaluatorV2(TOY, eval_yml="eval.yaml")) == ENDS + 8 * (LAYER - 4 * MIB)
    named = memest.estimate(DEEPSEEK, eval_yml="eval.yaml")
    assert named["stages"] == memest.estimate(DEEPSEEK)["stages"]


def test_a_new_schedule(toy):
    toy.set_pp_micro_factor_eval_fun("mine", "pp_gpipe_micro_factor")
    toy.set_strategy(sched="mine")
    assert toy.all_stage_micro_factors() == [[2], [2]]
    with pytest.raises(InputError, match="schedule cannot be 'yours'"):
        toy.set_strategy(sched="yours")


def test_a_formula_is_traced_by_its_name(capsys):
    EvaluatorV2(TOY, trace_fun="num_params_norm").estimate_peak()
    assert "num_params_norm: norm.params in layer 0" in capsys.readouterr().out


def test_overwritten_formulas(toy):
    def overwrite(ccfg):
        ccfg.overwrite_eval_functions["num_params_attn"] = lambda ccfg, ctx: ccfg.h

    toy.set_ccfg(overwrite)
    assert parameters(toy) == ENDS + 8 * (LAYER - 4 * MIB + 1024)
    toy.set_ffn_eval_fun(num_p="num_params_attn")
    assert parameters(toy) == ENDS + 8 * (1024 + 1024 + 2048)
    del toy.ccfg.overwrite_eval_functions["num_params_attn"]
    assert parameters(toy) == ENDS + 8 * (8 * MIB + 2048)
    toy.ccfg.overwrite_eval_functions = {"fullrec_layer_activ": lambda ccfg, ctx: 3 * MIB}
    assert toy.dynamic_mem_layer(F, 0) == 6 < toy.dynamic_mem_layer(N, 0)
    with pytest.raises(InputError, match="did you mean 'layer_activ'"):
        toy.ccfg.overwrite_eval_functions["layer_activs"] = 0


def test_a_modules_hook_overwrites_its_own_formulas():
    before = memest.estimate(LLAVA)["parameters"]

    class Vision(MemEvalHook):
        @hook_runner("clip_vision_model")
        def run_hooks(e):
            e.set_ccfg(lambda c: c.overwrite_eval_functions.update(num_params_ffn=lambda c, x: 0))

    assert memest.estimate(LLAVA)["parameters"] == before - 24 * (2 * 1024 * 4096 + 4096 + 1024)


def test_a_formula_calls_others(toy):
    toy.set_body_eval_fun(
        num_p=lambda c, x: x.attn_num_p(c, x) + 2 * x.ffn_num_p(c, x),
        stat=0,
        stat_p=lambda c, x: x.eval.num_p(c, x),
    )
    toy.set_attn_eval_fun(num_p=lambda c, x: 2 * x.attn_num_p(c, x))
    toy.set_tail_eval_fun(num_p=lambda c, x: x.node_eval[E].num_p(c, x) + x.norm_num_p(c, x))
    assert toy.static_mem_layer(N, 0) == 2 * 4 + 2 * 12
    assert parameters(toy) == 8 * 32 * MIB + 16 * MIB + 2048


@pytest.mark.parametrize(
    "total",
    [
        lambda c, x: x.attn_qkv_activ(c, x) + x.attn_score(c, x) + x.ffn_activ(c, x),
        lambda c, x: x.attn_qkv(c, x) + 6 * MIB * x.micro_factor,
        lambda c, x: x.attn_qkv(c, x) + 6 * MIB,
    ],
)
def test_called_activations_are_multiplied_once(toy, total):
    toy.set_attn_eval_fun(qkv=MIB, score=lambda c, x: 2 * MIB * x.micro_factor)
    toy.set_ffn_eval_fun(activation=4 * MIB)
    toy.set_body_eval_fun(dyn_activ=total, dyn_comm=0)
    assert (toy.dynamic_mem_layer(N, 0), toy.dynamic_mem_layer(N, 1)) == (2 * 7, 7)


def test_the_evaluators_ctx(toy):
    def mine(ccfg, ctx):
        return 5

    ctx = toy.ctx
    assert (ctx.swap_os, ctx.vpp_less_mem, ctx.dropless_tok_factor) == (False, False, 1)
    assert set(ctx.node_eval) == set(LayerType)
    assert ctx.attn_num_p(toy.ccfg, ctx) == 4 * MIB
    assert ctx.node_eval[E].stat.p(toy.ccfg, ctx) == 2 * 8 * MIB
    assert ctx.node_eval[F].dyn.activation(toy.ccfg, ctx) == 2 * MIB  # the layer's input
    usual = ctx.attn_num_p
    toy.set_attn_eval_fun(num_p=mine)
    toy.set_body_eval_fun(F, dyn_tp_comm=mine, stat_os=9)
    assert ctx.attn_num_p is ctx.node_eval[F].dyn.comm.tp is mine
    assert ctx.node_eval[N].dyn.comm.tp is not mine
    assert ctx.node_eval[F].stat.os(None, None) == 9
    ctx.attn_num_p, ctx.swap_os, ctx.node_eval[E].num_p = usual, True, 0
    assert (parameters(toy), toy.ccfg.offload_optimizer) == (8 * LAYER + 8 * MIB + 1024, True)
    assert not hasattr(ctx, "nothing") and not hasattr(ctx.node_eval[E], "nothing")


def test_own_variables_follow_the_strategy(toy, caplog):
    def customize(ccfg):
        ccfg.per_rank = {"norms": ccfg.h // ccfg.t}

    toy.set_ccfg(customize)
    toy.set_norm_eval_fun(num_p=lambda ccfg, ctx: ccfg.per_rank["norms"])
    toy.set_strategy(tp=4)
    assert toy.ccfg.per_rank == {"norms": 256}
    assert parameters(toy) == ENDS + 8 * (16 * MIB + 256)
    with pytest.raises(AttributeError, match="unknown field"):
        _ = toy.ccfg.per_node
    toy.ccfg.hiden = 8
    assert "did you mean 'hidden'" in caplog.text


def test_a_search_keeps_each_strategys_variables_and_runs_apart():
    class Hook(MemEvalHook):
        @hook_runner("searched")
        def run_hooks(e):
            def customize(ccfg):
                ccfg.width = ccfg.h * ccfg.vp
                ccfg.layer_custom_config = [(8, lambda c: setattr(c, "hff", 512 * c.t))]

            e.set_ccfg(customize)
            e.set_attn_eval_fun(score=lambda ccfg, ctx: ccfg.s * ccfg.width)

    found = memest.search(TOY, hook_cls=Hook, devices=4, top=0, threads=4)["results"]
    assert len({plan["set"]["tp"] for plan in found}) > 1
    for plan in found[::7]:
        ffn, score = 512 * plan["set"]["tp"], {"attn.score": "s * h * vp"}
        alone = memest.estimate(TOY, **{"devices": 4, **plan["set"]}, ffn=ffn, formulas=score)
        assert alone["peak_bytes"] == plan["peak_bytes"]


def test_runs_of_layers(toy, caplog):
    def narrow(ccfg):
        ccfg.hff //= 4
        ccfg.rec_op.ffAct = 0

    assert toy.ccfg.layer_custom_config == [(8, None)]
    toy.ccfg.layer_custom_config = [(3, narrow), (4, lambda ccfg: None)]
    assert parameters(toy) == ENDS + 8 * LAYER - 3 * 9 * MIB
    assert "cover 7 layers, but the model has 8" in caplog.text
    toy.ccfg.layer_custom_config.append((1, narrow))
    assert toy.static_mem_layer(N, 1) == [18 * 16, 18 * 7]
    assert toy.ccfg.hff == 4096

    keeps = {}
    toy.set_strategy(sel_rec=True)
    toy.set_ffn_eval_fun(activation=lambda c, x: keeps.update({x.current_lay_id: c.rec_op.ffAct}))
    toy.estimate_peak()
    assert [keeps[layer] for layer in range(8)] == [0, 0, 0, 1, 1, 1, 1, 0]
    with pytest.raises(TypeError, match="layer count, function"):
        toy.ccfg.layer_custom_config = [narrow]


def test_another_evaluators_ccfg(toy):
    other = EvaluatorV2(DEEPSEEK)
    other.set_strategy(m=32)
    other.ccfg.s, other.ccfg.mine = 1024, [1]
    toy.set_config(other.ccfg)
    assert (toy.estimate_peak(), toy.ccfg.mine) == (other.estimate_peak(), [1])
    twin = copy.deepcopy(other.ccfg)
    twin.s = 2048
    assert (EvaluatorV2(twin).ccfg.s, other.ccfg.s) == (2048, 1024)


def test_the_constructors_keywords():
    overrides = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
    config = {"model": {"config_overrides": {**overrides, "intermediate_size": 8, "vocab_size": 8}}}
    assert EvaluatorV2(config, framework="hyper_v2").ccfg.runtime == "mindspore"
    Path("titan.toml").write_text('[model]\nname = "llama3"\nflavor = "8B"\n')
    assert EvaluatorV2("titan.toml", framework="hyperparallel", devices=1).ccfg.h == 4096
    with pytest.raises(InputError, match="cannot be 'caffe'"):
        EvaluatorV2(config, framework="caffe")
    for kind, value in ((TypeError, Template), (TypeError, 1), (InputError, "x")):
        with pytest.raises(kind, match="keyword 'hook_class'"):
            EvaluatorV2(TOY, hook_class=value)


def test_the_small_helpers(toy):
    assert toy.mb(3 * MIB - 1) == 2
    assert toy.mb((MIB // 2, MIB // 2)) == 1
    assert toy.mb({"a": MIB, "b": (MIB, MIB)}) == {"a": 1, "b": 2}
    assert [toy.is_regular_layer(kind) for kind in LayerType] == [False, True, True, True, False]
    toy.set_ccfg(None)
    for name in ("d", "t", "ep", "p", "vp", "cp", "os_max_shard"):
        with pytest.raises(AttributeError, match="set_strategy"):
            setattr(toy.ccfg, name, 2)
    assert Template.f(None, None) is Template.custom_ccfg(toy.ccfg) is None


def test_the_forms_of_a_hook(toy):
    class Method(MemEvalHook):
        def __init__(self, seq=128):
            self.seq = seq

        @hook_runner("method")
        def run_hooks(self, e):
            e.ccfg.s = self.seq

    class OfClass(MemEvalHook):
        seq = 256

        @classmethod
        @hook_runner("Toy")
        def run_hooks(cls, e):
            e.ccfg.s = cls.seq

    class Both(Method, OfClass):
        pass

    given = (Method, Method(64), "Method", OfClass(), Both)
    assert [EvaluatorV2(TOY, hook_cls=hook).ccfg.s for hook in given] == [128, 64, 128, 256, 256]
    assert list(Method().get_hooks()) == ["method"]
    assert list(Both.get_hooks()) == ["method", "Toy"]
    assert {"template", "method", "Toy"} <= MemEvalHook.hook_registry.keys()
    assert toy.ccfg.s == 1024
    toy.fetch_hook_if_unimodal()
    assert toy.ccfg.s == 256
    MemEvalHook.hook_registry["method"](toy)
    assert toy.ccfg.s == 128
