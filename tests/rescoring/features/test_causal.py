import json
import pickle
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch

from lmspn.errors import LmspnError
from rescoring.features.causal import CausalModel, as_written
from tests.helpers import WORDS

transformers = pytest.importorskip("transformers")

VOCABULARY = ["<end>", "<unk>", ".", *WORDS, *map(str.capitalize, WORDS), "It", "was", "of"]
SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
LLAMA = SIZES | {"intermediate_size": 16, "num_key_value_heads": 1, "head_dim": 8}
ARCHITECTURES = {  # the settings, and whether a tree mask is exact
    "gpt2": (SIZES, True),
    "mistral": (LLAMA | {"sliding_window": 12}, True),  # some texts are longer
    "gemma2": (LLAMA | {"final_logit_softcapping": 1.0}, True),  # the head is not linear
    "bloom": (SIZES, False),  # positions come from the mask
    "mamba": (SIZES, False),  # no attention
}


def save(kind, auto="AutoModelForCausalLM", **settings):
    from tokenizers import Tokenizer, models, pre_tokenizers

    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(VOCABULARY), bos_token_id=0, eos_token_id=0, pad_token_id=1, **settings
    )
    model = getattr(transformers, auto).from_config(config).eval()
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(0.3 * torch.randn_like(parameter))
    model.save_pretrained(kind)
    words = Tokenizer(models.WordLevel({w: n for n, w in enumerate(VOCABULARY)}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    marks = {"bos_token": "<end>", "eos_token": "<end>"}
    transformers.PreTrainedTokenizerFast(tokenizer_object=words, **marks).save_pretrained(kind)
    return model


def logprobs(model, tokens):
    ids = torch.tensor([0, *map(VOCABULARY.index, tokens)])
    with torch.no_grad():
        return model(ids[None, :-1]).logits[0].log_softmax(1)[range(len(tokens)), ids[1:]]


def random_lists(count):
    draw, lists = random.Random(0), []
    for _ in range(count):
        words = draw.choices(WORDS, k=draw.randint(0, 16))
        ends = (draw.choices(WORDS, k=draw.randint(0, 4)) for _ in range(draw.randint(0, 5)))
        lists.append([" ".join(words[: draw.randint(0, 16)] + end) for end in ends])
    return lists


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_scores_are_those_of_each_text_alone(kind):
    settings, shares = ARCHITECTURES[kind]
    model, lists = save(kind, **settings), random_lists(60 if kind == "gpt2" else 6)
    texts = [[*text.capitalize().split(), "."] for texts in lists for text in texts]
    expected = [logprobs(model, text).sum().item() for text in texts]
    ours = CausalModel(kind, "cpu")
    assert ours(lists) == pytest.approx(expected, abs=1e-3)
    assert ours._method.shares == shares


@pytest.mark.parametrize(
    ("texts", "written"),
    [
        (["THE CAT", "A CAT", ""], ["The cat.", "A cat.", "."]),
        (["mr. cat sat"], ["Mr. cat sat."]),
        (["in Paris", "in paris"], ["in Paris.", "in paris."]),
        (['He said "Go."', "he said go"], ['He said "Go."', "he said go"]),
        (["今天"], ["今天。"]),
    ],
)
def test_a_list_gets_the_capital_and_stop_that_it_lacks(texts, written):
    assert as_written(texts)[0] == written


def test_text_with_its_own_stop_is_scored_to_its_end():
    model = save("gpt2", **SIZES)
    expected = [logprobs(model, t).sum().item() for t in (["A", "cat", ".", "<end>"], ["<end>"])]
    ours = CausalModel("gpt2", "cpu")
    assert ours([["A cat.", ""]]) == pytest.approx(expected, abs=1e-4)
    assert len(ours([])) == len(ours([[]])) == 0


def test_a_long_text_is_read_in_windows():
    model = save("gpt2", **SIZES, max_position_embeddings=8)
    ids = torch.tensor([0, *map(VOCABULARY.index, ["A", *WORDS, *WORDS, "."])])
    expected = 0.0
    for place in range(1, len(ids)):
        start = max((place - 5) // 4 * 4, 0)
        expected += model(ids[None, start:place]).logits[0, -1].log_softmax(0)[ids[place]].item()
    text = " ".join(["a", *WORDS, *WORDS])
    assert CausalModel("gpt2", "cpu")([[text]]) == pytest.approx([expected], abs=1e-3)


def test_threads_and_autocast_change_no_score():
    save("gpt2", **SIZES)
    ours, lists = CausalModel("gpt2", "cpu"), random_lists(12)

    def score(texts):
        with torch.autocast("cpu", torch.bfloat16):
            return ours([texts]).tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(score, lists)) == [ours([texts]).tolist() for texts in lists]


def test_it_pickles(monkeypatch):
    save("gpt2", **SIZES)
    ours = CausalModel("gpt2", "cpu")
    monkeypatch.chdir("..")
    assert pickle.loads(pickle.dumps(ours))([["a cat"]]) == ours([["a cat"]])


def test_models_that_are_not_causal_are_refused():
    save("bert", "AutoModelForMaskedLM", **SIZES, intermediate_size=16)
    save("llama", "AutoModel", **LLAMA)
    transformers.T5Config().save_pretrained("t5")
    for kind, reason in [("bert", "looks ahead"), ("llama", "no weights"), ("t5", "type is t5")]:
        with pytest.raises(LmspnError, match=f"not a causal.*{reason}"):
            CausalModel(kind, "cpu")


def test_what_cannot_be_loaded_is_named(monkeypatch):
    with pytest.raises(LmspnError, match="no/such/folder cannot be loaded"):
        CausalModel("./no/such/folder", "cpu")
    save("gpt2", **SIZES)
    for path in Path("gpt2").glob("token*"):
        path.unlink()
    with pytest.raises(LmspnError, match="tokenizer"):
        CausalModel("gpt2", "cpu")
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(LmspnError, match="extra `hf`"):
        CausalModel("gpt2", "cpu")


def test_a_model_cannot_run_its_own_code():
    Path("own").mkdir()
    Path("own/config.json").write_text('{"model_type": "x", "auto_map": {"AutoConfig": "x.C"}}')
    Path("own/x.py").write_text("open('ran', 'w')")
    with pytest.raises(LmspnError, match="own code is never run"):
        CausalModel("own", "cpu")
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "settings",
    [
        {"attn_implementation": "flash_attention_2"},
        {"attn_implementation": "kernels-community/flash-attn2"},
        {"_attn_implementation_internal": "kernels-community/flash-attn2"},
        {"experts_implementation": "sonicmoe"},
        {"quantization_config": {"quant_method": "eetq"}},
    ],
    ids=str,
)
def test_a_models_settings_fetch_no_code(settings, monkeypatch):
    asked = []
    monkeypatch.setattr(
        "transformers.integrations.hub_kernels.get_kernel_hub",
        lambda name, **_: asked.append(name),
        raising=False,
    )
    save("mixtral", **LLAMA)
    expected, config = CausalModel("mixtral", "cpu")([["a cat"]]), Path("mixtral/config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | settings))
    if "quantization_config" in settings:
        with pytest.raises(LmspnError, match="quantised"):
            CausalModel("mixtral", "cpu")
    else:
        assert CausalModel("mixtral", "cpu")([["a cat"]]) == expected
    assert not asked


@pytest.mark.parametrize("error", [torch.OutOfMemoryError(), RuntimeError("MPS out of memory")])
def test_running_out_of_gpu_memory_gives_one_message(error, monkeypatch):
    def fail(*_, **__):
        raise error

    save("gpt2", **SIZES)
    ours = CausalModel("gpt2", "cpu")
    monkeypatch.setattr(torch.nn.Embedding, "forward", fail)
    monkeypatch.setattr(torch.nn.Module, "to", fail)
    for work in (lambda: ours([["a"]]), lambda: CausalModel("gpt2", "cpu")):
        with pytest.raises(LmspnError, match="the GPU is out of memory"):
            work()
