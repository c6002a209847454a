import json
import sys
from types import SimpleNamespace

import pytest

import memest

TINY = {
    "model_type": "llama",
    "hidden_size": 64,
    "intermediate_size": 160,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "vocab_size": 1024,
}


@pytest.fixture
def calls(tmp_path, monkeypatch):
    """The calls of a stand-in for huggingface_hub, which holds only acme/tiny."""
    made = []

    def hf_hub_download(repo_id, filename):
        made.append((repo_id, filename))
        if repo_id == "acme/gated":
            raise OSError("401 Client Error")
        if repo_id == "acme/tiny":
            snapshot = tmp_path / "cache/models--acme--tiny/snapshots/abc"
            snapshot.mkdir(parents=True)
            (snapshot / filename).write_text(json.dumps(TINY))

    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))
    stub = SimpleNamespace(hf_hub_download=hf_hub_download)
    monkeypatch.setitem(sys.modules, "huggingface_hub", stub)
    return made


def test_nothing_is_downloaded_unless_asked(calls):
    with pytest.raises(memest.InputError, match=r"hf download acme/tiny config\.json"):
        memest.estimate("acme/tiny")
    assert calls == []


def test_only_the_config_is_downloaded_and_only_once(calls):
    assert memest.estimate("acme/tiny", download=True)["job"]["layers"] == 3
    assert memest.EvaluatorV2("acme/tiny", download=True).estimate()["job"]["layers"] == 3
    assert calls == [("acme/tiny", "config.json")]


def test_a_catalogued_model_or_a_missing_file_needs_no_download(calls):
    assert memest.estimate("Qwen/Qwen3-8B", download=True)["job"]["layers"] == 36
    with pytest.raises(memest.InputError, match="check the path"):
        memest.estimate("jobs/absent.yaml", download=True)
    assert calls == []


def test_a_failed_download_names_its_cause(calls):
    with pytest.raises(memest.InputError, match=r"acme/gated: cannot download .*401 Client Error"):
        memest.estimate("acme/gated", download=True)
    assert len(calls) == 1


def test_a_download_that_lands_elsewhere_is_not_repeated(calls):
    with pytest.raises(memest.InputError, match="neither the Hugging Face cache"):
        memest.estimate("acme/lost", download=True)
    assert len(calls) == 1


def test_without_the_library_the_error_says_how_to_get_it(calls, monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(memest.InputError, match="pip install huggingface_hub"):
        memest.estimate("acme/tiny", download=True)
