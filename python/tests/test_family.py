"""`python -m memest.family`, which takes its expected figures from transformers itself."""

import json
import re
from pathlib import Path

import pytest

from memest.family.__main__ import main

pytest.importorskip("torch", minversion="2.13")
pytest.importorskip("transformers", minversion="5.17")

#: Arcee's block: Llama's, with a plain MLP.
ARCEE = """memest_family: 1
base: llama
fields: {gated_mlp: false, activation: squared_relu}
defaults: {hidden_size: 2560, intermediate_size: 18432}
"""


def check(*words):
    return main(["--rounds", "1", *words])


def check_family_file(text):
    Path("families").mkdir()
    Path("families/arcee.yaml").write_text(text)
    return check("arcee", "--hooks-dir", "families")


@pytest.mark.parametrize("model_type", ["olmo3", "granitemoe", "qwen3_next"])
def test_a_dense_a_sparse_and_a_hybrid_family_agree(model_type, capsys):
    assert check(model_type) == 0
    report = capsys.readouterr().out
    exact = re.search(r"(\d+) shapes exact, 0 wrong", report)
    assert exact
    assert int(exact[1]) > 3
    assert "peak_bytes" in report


def test_a_tower_is_trained_on_images(capsys):
    sizes = {"hidden_size": 128, "intermediate_size": 192, "num_hidden_layers": 2}
    text = {**sizes, "num_attention_heads": 4, "num_key_value_heads": 2, "vocab_size": 900}
    config = {
        "model_type": "mistral3",
        "text_config": text,
        "vision_config": {**sizes, "num_attention_heads": 4, "image_size": 128},
        "image_token_index": 800,
    }
    Path("config.json").write_text(json.dumps(config))
    assert check("config.json", "--images", "--seq", "512", "--record") == 0
    step = json.loads(capsys.readouterr().out.splitlines()[-1])
    assert step["set"] == {"seq": 512, "images": 1, "image_tokens": 16}


def test_a_right_family_file_passes():
    assert check_family_file(ARCEE) == 0


def test_a_key_that_a_family_file_misses_is_named(capsys):
    assert check_family_file(ARCEE + "read: {mlp_bias: null}\n") == 1
    assert "WRONG with mlp_bias=true: memest counts" in capsys.readouterr().out


def test_a_wrong_activation_is_caught_by_the_step(capsys):
    assert check_family_file(ARCEE.replace("squared_relu", "gelu_new")) == 1
    report = capsys.readouterr().out
    assert " 0 wrong" in report
    assert re.search(r"saved_bytes: .* WRONG", report)
    assert "mlp.act_fn" in report


def test_a_record_holds_the_measured_figures(capsys):
    assert check("arcee", "--record") == 0
    output = capsys.readouterr()
    step = json.loads(output.out.splitlines()[-1])
    assert step["config"]["model_type"] == "arcee"
    assert f"measured {step['peak_bytes']} " in output.err


def test_what_cannot_be_checked_does_not_pass(capsys):
    assert check("acme") == 2
    assert "neither a file nor a model type" in capsys.readouterr().err
