"""Properties that every language model must have."""

import itertools
import math
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import lmspn
from lmspn.lm import score_sentences, state_after
from lmspn.mixture import mix
from lmspn.networks.recurrent import RunningSums
from lmspn.neural.checkpoint import load_model
from lmspn.neural.chunks import score_in_chunks
from lmspn.threads import gains_from_threads
from lmspn.training.batches import logprob_of_rows, read_through
from tests.helpers import WORDS, hypotheses, perplexities, random_lattice, random_model, run, write

WORD_MODELS = ["paper", "degree10", "deep", "two_blocks", "recurrent"]
TOKENS = ["</s>", "<unk>", *WORDS]


def total_probability(model, history, tokens=TOKENS):
    scorer = model.scorer(tokens)
    state = state_after(scorer, np.array([tokens.index(word) for word in history], int))
    return np.exp(scorer.logprob(np.full(len(tokens), state), np.arange(len(tokens)))).sum()


def random_sentences(count, seed=0):
    draw = random.Random(seed)
    return [draw.choices(WORDS, k=draw.randrange(9)) for _ in range(count)]


@pytest.mark.parametrize("name", WORD_MODELS)
def test_models_and_their_mixture_sum_to_one(name, spns, kn5):
    mixture = lmspn.load(spns[name], kn5)
    for history, model in itertools.product(
        random_sentences(6), [mixture, *mixture.models.values()]
    ):
        assert total_probability(model, history) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("size", [1, 198, 199, 200, 231, 1000])
def test_any_vocabulary_size_sums_to_one(size):
    words = [f"w{number}" for number in range(size)]
    model = lmspn.load(random_model("m.pt", "deep", words))
    total = total_probability(model, words[-3:], ["</s>", "<unk>", *words])
    assert total == pytest.approx(1, abs=1e-5)


def test_cached_model_sums_to_one_after_a_history(spns):
    model = lmspn.load(spns["recurrent"])
    for sentence in random_sentences(5):
        model = model.after(sentence)
        assert total_probability(model, ["cat", "a", "cat"]) == pytest.approx(1, abs=1e-5)


def test_subword_tokens_sum_to_one(spns):
    inner = lmspn.load(spns["subword"]).models["spn"].inner
    tokens = inner.vocabulary.tokens
    assert total_probability(inner, tokens[5:7], tokens) == pytest.approx(1, abs=1e-5)


def test_subword_words_do_not_share_probability_with_their_extensions(spns):
    words = ["".join(x) for size in (1, 2, 3, 4) for x in itertools.product("athe", repeat=size)]
    assert 0.8 < total_probability(lmspn.load(spns["subword"]), [], words) <= 1


def test_paper_closed_form_equals_the_dense_sum(spns):
    network, _ = load_model(spns["paper"])
    h, w, (a, b), s = network.weights()
    assert min(part.min() for part in (h, w, a, b, s)) >= 0
    windows = torch.randint(12, (20, 3))
    m = h[windows].flatten(1) @ w.T
    dense = s * (a * m + b * m**2)
    tokens = torch.randint(12, (20,))
    expected = (dense / dense.sum(1, keepdim=True))[torch.arange(20), tokens].log()
    assert torch.allclose(
        logprob_of_rows(network, network.encode(windows), tokens), expected, atol=1e-5
    )


@pytest.mark.parametrize("count", [20, 2000])  # only many windows repay a table
@pytest.mark.parametrize("blocks", [1, 2])
def test_scoring_equals_the_layers_that_are_trained(blocks, count):
    words = [f"w{number}" for number in range(400)]
    network, _ = load_model(random_model("m.pt", "deep", words, blocks=blocks))
    windows = torch.randint(402, (count, 4))
    assert torch.allclose(
        network.eval().encode(windows), network.train().encode(windows), atol=1e-4
    )


def test_a_large_batch_scores_as_its_parts_do():
    words = [f"w{number}" for number in range(400)]
    model, draw = lmspn.load(random_model("m.pt", "deep", words)), random.Random(0)
    text = [draw.choices(words, k=9) for _ in range(200)]
    parts = [score_sentences(model, text[first : first + 10]) for first in range(0, 200, 10)]
    assert score_sentences(model, text) == pytest.approx(np.concatenate(parts), abs=1e-4)


@pytest.mark.parametrize("name", [*WORD_MODELS, "subword"])
def test_scores_depend_on_neither_batch_nor_order(name, spns, kn5):
    model, text = lmspn.load(spns[name], kn5), random_sentences(25)
    alone = [score_sentences(model, [sentence]) for sentence in text]
    assert score_sentences(model, text) == pytest.approx(np.concatenate(alone), abs=1e-4)
    assert score_sentences(model, text[::-1]) == pytest.approx(
        np.concatenate(alone[::-1]), abs=1e-4
    )


@pytest.mark.parametrize("name", [*WORD_MODELS, "subword"])
@pytest.mark.parametrize("options", [[], ["--carry-context"]])
def test_no_score_depends_on_later_words(name, options, spns):
    def first_scores(ending):
        path = write("t.txt", f"the cat sat\nthe cat {ending}\n{ending}\n")
        lines = run("ppl", path, "--spn", spns[name], "--per-word", *options).stdout.splitlines()
        return [float(line.split("\t")[1]) for line in lines[1:7]]

    assert first_scores("sat on the cat") == pytest.approx(first_scores("dog"), abs=1e-4)


def test_recurrent_scorer_equals_reading_the_text_through(spns):
    model = lmspn.load(spns["recurrent"]).models["spn"]
    model.network.cache = None
    text, scores, reader = random_sentences(6), [], model
    for sentence in text:
        scores.append(score_sentences(reader, [sentence]))
        reader = reader.after(sentence)
    ids = torch.tensor([TOKENS.index(word) for words in text for word in (*words, "</s>")])
    [(_, expected)] = read_through(model.network, ids)
    assert np.concatenate(scores) == pytest.approx(expected.numpy(), abs=1e-4)


@pytest.mark.parametrize("name", [*WORD_MODELS, "pairs"])
def test_whole_sentences_score_as_word_by_word(name, spns):
    path = spns.get(name) or random_model("m.pt", "recurrent", pairs=7)
    model, text = lmspn.load(path).models["spn"], [*random_sentences(40), ["zebra", "a"]]
    assert model._logprobs(text) == pytest.approx(score_sentences(model, text), abs=1e-4)


def cached_by_definition(network, text):
    """ln P of each token of a running text, one position and one earlier position at a time."""
    ids = torch.tensor([TOKENS.index(word) for words in text for word in (*words, "</s>")])
    [(features, logprob)] = read_through(network, ids)
    unit, plain = torch.nn.functional.normalize(features).double().numpy(), logprob.exp().numpy()
    (sharpness, decay, bias, slope, growth), ids = network.cache.settings.tolist(), ids.numpy()
    scores = [plain[0]]
    for now in range(1, len(ids)):
        then = np.arange(max(now - 1000, 0), now)
        weights = np.exp(sharpness * unit[then] @ unit[now]) / (now - then + 10) ** decay
        odds = math.exp(bias + unit[now] @ network.cache.gate.numpy())
        odds *= weights.sum() ** slope * len(then) ** growth
        cached = weights[ids[then] == ids[now]].sum() / weights.sum()
        scores.append((plain[now] + odds * cached) / (1 + odds))
    return np.log(scores)


def test_recordings_side_by_side_score_as_each_does_alone():
    model = lmspn.load(random_model("m.pt", "recurrent", blocks=2, pairs=7)).models["spn"]
    model.network.cache.gate.normal_()
    long = random.Random(0).choices(WORDS, k=1100)
    recordings = [random_sentences(3, seed) for seed in range(4)] + [[long, ["a"], long[:200]]]
    readers, scores = [model] * 5, []
    for turn in zip(*recordings, strict=True):
        rivals = [[*words[:2], "mat"] for words in turn]
        flat = model._logprobs([*turn, *rivals], readers * 2)
        scores.append(np.split(flat, np.cumsum([len(words) + 1 for words in turn]))[:5])
        readers = model.after_each(turn, readers)
    for text, found in zip(recordings, zip(*scores, strict=True), strict=True):
        expected = cached_by_definition(model.network, text)
        assert np.concatenate(found) == pytest.approx(expected, abs=2e-4)


def test_running_sums_have_the_true_gradient():
    torch.manual_seed(0)
    values = [torch.randn(*shape).double().requires_grad_() for shape in [(5, 2, 6), (2, 3)]]
    assert torch.autograd.gradcheck(
        RunningSums.apply, (*values, torch.rand(5, 2, 1).round().double())
    )


def test_the_loop_over_classes_has_the_tiles_values_and_gradients(monkeypatch):
    network, _ = load_model(random_model("m.pt", "deep", [f"w{n}" for n in range(400)]))
    windows, results = torch.randint(402, (60, 4)), []
    for weights in (0, 10**9):
        monkeypatch.setattr("lmspn.networks.output._LOOP_WEIGHTS", weights)
        logprob = logprob_of_rows(network, network.train().encode(windows), windows[:, 0].flip(0))
        results.append([logprob, *torch.autograd.grad(logprob.sum(), [*network.parameters()])])
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("name", ["paper", "deep", "recurrent"])
def test_the_callers_autocast_changes_no_score(name, spns):
    def scores(model):
        return score_sentences(model.after(["a", "cat"]), random_sentences(200))

    model = lmspn.load(spns[name])
    with torch.autocast("cpu", torch.bfloat16):
        inside = scores(model)
    assert inside.tolist() == scores(model).tolist() == scores(lmspn.load(spns[name])).tolist()


def test_unigrams_are_the_training_counts_where_the_file_has_them(spns):
    text = write("t.txt", "a a a a b b c\n" * 10)
    for size in (["--vocab-size", 3], ["--sentencepiece", 9]):
        run("train", text, "--valid", text, "-o", "m.pt", "--preset", "quick", "--epochs", 1, *size)
        found = lmspn.load("m.pt").models["spn"].logprobs_without_history(["a", "c", "</s>", "new"])
        assert np.exp(found) * 80 == pytest.approx([40, 10, 10, 0.5])
    assert lmspn.load(spns["deep"]).models["spn"].logprobs_without_history(["a"]) is None


def test_history_resets_unless_carried(spns):
    model = ["--spn", spns["recurrent"]]
    once, twice = write("1.txt", "a cat sat on\n"), write("2.txt", "a cat sat on\n" * 2)
    reset = perplexities(twice, *model)["perplexity"]["spn"]
    assert reset == pytest.approx(perplexities(once, *model)["perplexity"]["spn"])
    assert perplexities(twice, *model, "--carry-context")["perplexity"]["spn"] < reset


def test_mixing_is_linear_and_per_word():
    mixed = mix(np.log([[0.5, 0.1], [0.1, 0.5]]), [0.5, 0.5])
    assert math.exp(mixed.sum()) == pytest.approx(0.09)


def test_each_distinct_context_is_encoded_once(spns):
    model, encoded = lmspn.load(spns["deep"]), []
    network = model.models["spn"].network
    encode = network.encode
    network.encode = lambda windows: encoded.append(len(windows)) or encode(windows)
    score_sentences(model, [["a", "cat"], ["a", "dog"]] * 50)
    assert sum(encoded) == 4


def test_out_of_memory_halves_the_batch():
    def score(states, rows, tokens):
        if len(tokens) > 100:
            raise torch.OutOfMemoryError
        return torch.from_numpy(states)[rows] * 1000.0 + tokens

    states, tokens = np.random.default_rng(0).integers(50, size=(2, 900))
    scores = score_in_chunks(score, states, tokens, torch.device("cpu"))
    assert scores.tolist() == (states * 1000 + tokens).tolist()


@pytest.mark.parametrize("name", ["paper", "deep", "recurrent", "subword"])
def test_generation_is_seeded_and_follows_the_prompt(name, spns, kn5):
    def generate(seed):
        return run(
            "generate", "The", "cat", "--spn", spns[name], "--kn5", kn5, "--seed", seed
        ).stdout

    assert generate(1) == generate(1) != generate(2)
    assert [line[:7] for line in generate(1).splitlines()] == ["The cat"] * 5


def test_samples_follow_the_distribution(spns):
    model, random = lmspn.load(spns["deep"]).models["spn"], np.random.default_rng(0)
    expected = math.exp(score_sentences(model, [["a", "cat"]])[1])
    share = np.mean([model.sample(["a"], random) == "cat" for _ in range(400)])
    assert share == pytest.approx(expected, abs=4 * math.sqrt(expected / 400))


def test_the_table_of_tokens_may_fill_up_while_threads_share_it(monkeypatch):
    monkeypatch.setattr("lmspn.networks.lookup._MAX_VALUES", 500 * 3 * 16)  # 500 rows
    words = [f"w{number}" for number in range(300)]
    network = lmspn.load(random_model("m.pt", "deep", words)).models["spn"].network
    batches = torch.randint(302, (8, 400, 4), generator=torch.Generator().manual_seed(0))
    with ThreadPoolExecutor(4) as pool:
        for windows, found in zip(batches, pool.map(network.encode, batches), strict=True):
            direct = torch.cat([network.encode(few) for few in windows.split(100)])
            torch.testing.assert_close(found, direct, rtol=0, atol=1e-4)


def test_lattices_score_alike_in_threads(spns, kn5, monkeypatch):
    monkeypatch.setattr("rescoring.engine.run._EXACT_BATCH", 20)
    job = [write("lat", "".join(random_lattice(seed)[0] for seed in range(12))), "--kn5", kn5]
    job += ["--spn", spns["deep"], "--old-lm-weight", 0, "--lm-scale", 10]
    alone = hypotheses(*job)
    torch.set_num_threads(2)
    try:
        assert gains_from_threads(lmspn.load(spns["deep"], kn5))
        assert not gains_from_threads(lmspn.load(kn5=kn5))
        assert hypotheses(*job) == alone
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(1)


def test_ppl_measures_a_recurrent_spn_both_ways_and_warns_of_a_poor_mixture(spns, kn5, valid):
    models = [valid, "--spn", spns["recurrent"], "--kn5", kn5]
    both, carried = run("ppl", *models), run("ppl", *models, "--carry-context")
    assert "history reset" in both.stdout and "history reset" not in carried.stdout
    assert both.stdout.endswith(carried.stdout)
    assert "the mixture is worse than kn5 alone" in both.stderr  # this SPN is untrained
    assert not run("ppl", valid, "--kn5", kn5, "--kn5", kn5, "-q").stderr
