"""Expected figures come from real steps, measured here by PyTorch's profiler."""

import itertools
import json
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import program_json

import memest
from memest import census

# The real steps need a CPU kernel that fuses attention over grouped heads.
torch = pytest.importorskip("torch", minversion="2.13")
transformers = pytest.importorskip("transformers")

SIZES = {
    "hidden_size": 128,
    "intermediate_size": 352,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "vocab_size": 512,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}


def config_of(model_type, **more):
    return transformers.AutoConfig.for_model(model_type, **{**SIZES, **more})


def unknown_config_of(model_type, **more):
    """The same model under a type that no family has."""
    known = transformers.CONFIG_MAPPING[model_type]
    name = f"acme_{model_type}"
    if name not in transformers.CONFIG_MAPPING:
        config = type("AcmeConfig", (known,), {"model_type": name})
        model = transformers.MODEL_FOR_CAUSAL_LM_MAPPING[known]
        members = {"config_class": config, "__module__": model.__module__}
        transformers.AutoConfig.register(name, config)
        transformers.AutoModelForCausalLM.register(config, type(model.__name__, (model,), members))
    return config_of(name, **more)


def real_peak(config, seq, precision):
    """The most that the allocator holds in the second of two steps, on two sequences."""
    activities = [torch.profiler.ProfilerActivity.CPU]
    torch.set_num_threads(1)
    with torch.profiler.profile(activities=activities, profile_memory=True) as profile:
        dtype = torch.bfloat16 if precision == "bf16" else torch.float32
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype).train()
        optimizer = torch.optim.AdamW(model.parameters(), fused=True)
        for _ in range(2):
            ids = torch.randint(config.vocab_size, (2, seq))
            with torch.autocast("cpu", torch.bfloat16, enabled=precision == "amp_bf16"):
                loss = model(input_ids=ids, labels=ids, use_cache=False).loss
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
    events = [one for one in profile.profiler.kineto_results.events() if one.name() == "[memory]"]
    events.sort(key=lambda one: one.start_ns())
    return max(itertools.accumulate(one.nbytes() for one in events))


@pytest.fixture(scope="module")
def llama():
    config = transformers.LlamaConfig(num_hidden_layers=2, num_key_value_heads=8)
    return config, census.take(config)


@pytest.mark.parametrize("precision", ["bf16", "amp_bf16", "fp32"])
@pytest.mark.parametrize("fields", [{}, {"recompute": "full"}, {"seq": 512, "micro_batch": 4}])
def test_a_llama_layer_agrees_with_the_formulas(llama, precision, fields):
    options = {"device": "cpu", "precision": precision, **fields}
    measured, formulas = (memest.estimate(*files, **options) for files in (llama, llama[:1]))
    assert measured["warnings"] == []
    assert measured["parameters"] == formulas["parameters"]
    for key in ("saved_bytes", "peak_bytes"):
        assert measured["stages"][0][key] == pytest.approx(formulas["stages"][0][key], rel=0.01)


def test_the_split_for_tensor_parallelism(llama):
    layer = llama[1]["census"]["dense"]
    assert layer["saved"] == 16 * 4096 + 8
    assert layer["saved_tp"] == 4 * 4096 + 4 * 1024 + 4 * 32 + 8 * 11008
    assert layer["parameters"] == 2 * 4096


@pytest.mark.parametrize(
    ("model_type", "more", "precision"),
    [
        ("cohere", {}, "bf16"),
        ("nemotron", {}, "amp_bf16"),
        ("granitemoe", {"num_local_experts": 4}, "amp_bf16"),
        ("bloom", {}, "fp32"),  # its attention keeps the scores
        ("lfm2", {"full_attn_idxs": [1]}, "bf16"),  # convolutions in two layers of three
    ],
)
def test_an_unknown_family_is_priced_as_a_real_step(model_type, more, precision):
    config = unknown_config_of(model_type, **more)
    with pytest.raises(memest.InputError, match=r"memest\.census"):
        memest.estimate(config)
    taken = census.take(config, seq=512, precision=precision)
    result = memest.estimate(
        config, taken, seq=256, micro_batch=2, device="cpu", precision=precision
    )
    assert result["peak_bytes"] == pytest.approx(real_peak(config, 256, precision), rel=0.02)


def test_a_scan_keeps_a_state_for_each_sequence():
    sizes = {"num_heads": 4, "head_dim": 64, "state_size": 128, "n_groups": 1, "chunk_size": 64}
    config = unknown_config_of("mamba2", **sizes)
    taken = census.take(config, seq=256, precision="bf16")
    layer = taken["census"]["dense"]
    assert layer["saved_per_sequence"] + layer["saved_per_sequence_tp"] >= 4 * 64 * 128 * 4
    result = memest.estimate(config, taken, seq=64, micro_batch=2, device="cpu", precision="bf16")
    assert result["peak_bytes"] == pytest.approx(real_peak(config, 64, "bf16"), rel=0.02)


def test_a_head_as_wide_as_the_sequence_is_not_taken_for_scores():
    layer = census.take(config_of("llama", head_dim=64), seq=64, precision="bf16")["census"][
        "dense"
    ]
    assert layer["saved_per_key"] == layer["saved_per_key_tp"] == 0


def test_a_model_without_a_causal_class_is_measured_beside_its_tower():
    text = {**SIZES, "head_dim": 32, "rope_parameters": {"mrope_section": [4, 6, 6]}}
    config = transformers.AutoConfig.for_model(
        "paddleocr_vl", text_config=text, vision_config={"num_hidden_layers": 1}
    )
    assert type(config.text_config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
    taken = census.take(config, seq=256, precision="bf16")
    assert "parameters in visual, projector" in taken["unmodelled"][-1]
    # Its language model is Llama's block.
    options = {"seq": 256, "device": "cpu", "precision": "bf16", "tie_embeddings": False}
    measured = memest.estimate(config, taken, **options)
    formulas = memest.estimate(config_of("llama"), **options)
    assert measured["parameters"] == formulas["parameters"]
    assert measured["peak_bytes"] == pytest.approx(formulas["peak_bytes"], rel=0.02)


def test_the_loss_peaks_in_forward_while_autocast_holds_its_copies():
    config = transformers.LlamaConfig(
        hidden_size=2048, num_hidden_layers=16, vocab_size=128256, tie_word_embeddings=True
    )
    options = {"device": "cpu", "seq": 4096, "recompute": "full"}
    measured = memest.estimate(config, census.take(config, precision="amp_bf16"), **options)
    assert measured["peak_bytes"] == pytest.approx(
        memest.estimate(config, **options)["peak_bytes"], rel=0.01
    )


def test_a_census_of_another_model_is_never_used(llama):
    taken = census.take(unknown_config_of("cohere"), precision="amp_bf16")
    with pytest.raises(memest.InputError, match="hidden = 128, not 256"):
        memest.estimate(unknown_config_of("cohere", hidden_size=256), taken)
    mixed = memest.estimate(llama[0], taken, log_level=0)
    assert mixed["stages"] == memest.estimate(llama[0])["stages"]
    assert "model_type = acme_cohere, not llama" in mixed["warnings"][0]


@pytest.mark.parametrize("model_type", ["gemma2", "opt", "gpt2"])
def test_a_saved_config_is_measured_and_split(model_type):
    transformers.AutoConfig.for_model(model_type, num_hidden_layers=2).save_pretrained(".")
    layer = next(iter(census.take(".", precision="bf16")["census"].values()))
    assert layer["parameters_tp"] > layer["parameters"]


def test_a_config_object_brings_its_attention():
    assert (
        memest.estimate(config_of("llama", attn_implementation="eager"))["job"]["attention"]
        == "eager"
    )


def test_grouped_experts_escape_autocast():
    config = config_of("mixtral", num_local_experts=4)
    result = memest.estimate(config, seq=256, micro_batch=2, device="cpu", precision="amp_bf16")
    assert result["peak_bytes"] == pytest.approx(real_peak(config, 256, "amp_bf16"), rel=0.01)


def run_census(*words):
    command = [sys.executable, "-m", "memest.census", *words]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_the_command_writes_an_overlay_and_runs_no_code_of_the_config():
    contents = config_of("diffllama").to_dict()
    contents["auto_map"] = {"AutoModelForCausalLM": "trap.Model", "AutoConfig": "trap.Config"}
    contents["attn_implementation"] = "someone/kernel"
    Path("config.json").write_text(json.dumps(contents))
    Path("trap.py").write_text("open('sprung', 'w')")
    assert "Next: memest run config.json census.json" in run_census("config.json").stdout
    assert not Path("sprung").exists()
    assert "type is unknown" in str(
        program_json("run", "config.json", "census.json")["assumptions"]
    )

    refused = run_census("config.json", "-o", "config.json")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert json.loads(Path("config.json").read_text())["model_type"] == "diffllama"

    Path("job.json").write_text('{"memest": 1, "tp": 2}')
    assert "job.json: memest will not overwrite" in run_census(".", "-o", "job.json").stderr
    assert run_census(".", "--precision", "bf16").returncode == 0  # over the first census


def test_bad_input_is_named():
    with pytest.raises(memest.InputError, match="no model type 'acme'"):
        census.take({"model_type": "acme"})
    with pytest.raises(memest.InputError, match="missing"):
        census.take("missing.json")
