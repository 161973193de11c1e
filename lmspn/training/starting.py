"""Starting from a trained model: with a longer context, for another text, or for the mixture."""

import copy
import logging
import math
from collections import Counter
from dataclasses import replace

import numpy as np
import torch

from lmspn.arrays import batched
from lmspn.errors import LmspnError
from lmspn.lm import LanguageModel
from lmspn.loading import Source, lone
from lmspn.networks.network import Network
from lmspn.networks.presets import PAPER_SGD, PRESETS, Preset, Schedule
from lmspn.neural.checkpoint import ARCHITECTURES, architecture_of, load_model
from lmspn.neural.model import NeuralModel
from lmspn.neural.subword import SubwordModel, model_of_words
from lmspn.text.corpus import Corpus
from lmspn.text.sentences import END
from lmspn.text.vocabulary import Vocabulary

_FINE_TUNING = Schedule(10, 0.005, 1024, decay_epochs=4, muon=True, table_rate=2)
# Dropout is at its full rate from the start, as the parent has seen this text. Five epochs at
# twice the rate did worse on the Penn Treebank's validation text.
_FOR_MIXTURE = Schedule(2, 0.0007, 4096, decay_epochs=15, noise_epochs=1e-9, muon=True)
_DROPOUT = {"input_dropout": 0.35, "hidden_dropout": 0.25, "word_dropout": 0.087}
_BATCH_TOKENS = 20_000

Trained = tuple[Network, Vocabulary]

log = logging.getLogger(__name__)


def parent_of(source: Source) -> Trained:
    """From a file, or a copy of a model's own."""
    if not isinstance(source, LanguageModel):
        return load_model(source)
    model = lone(source)
    model = model.inner if isinstance(model, SubwordModel) else model
    if not isinstance(model, NeuralModel) or type(model.network) not in ARCHITECTURES.values():
        raise LmspnError("training can start only from one SPN. Give what `train` returned.")
    return copy.deepcopy(model.network).cpu(), model.vocabulary


def grow(parent: Network, preset: Preset) -> Network:
    """A network of the parent's shape that predicts as it does, with the preset's context."""
    asked = {"log_weights": True} | preset.config
    differing = [
        k
        for k in ("log_weights", "degree")
        if k in asked and parent.config.get(k, asked[k]) != asked[k]
    ]
    if type(parent) is not ARCHITECTURES[preset.architecture] or differing:
        raise LmspnError("--init-from needs the --preset, --degree and --optimizer of that model.")
    context = preset.config.get("context", parent.context)
    if context < parent.context:
        raise LmspnError(f"a context cannot shrink. Give --context {parent.context} or more.")
    network = type(parent)(**parent.config | {"context": context})
    network.start_from(parent)
    return network


def adapting_preset(parent: Network) -> Preset:
    name = architecture_of(parent)
    if name == "paper":
        preset = PRESETS[name] if parent.config["log_weights"] else PAPER_SGD
        return preset.with_schedule(learning_rate=preset.schedule.learning_rate / 2)
    return Preset(name, _FINE_TUNING, {k: v for k, v in _DROPOUT.items() if k in parent.config})


def mixture_preset(parent: Network) -> Preset:
    name = architecture_of(parent)
    schedule = adapting_preset(parent).schedule if name == "paper" else _FOR_MIXTURE
    return Preset(name, schedule, for_mixture=True)


def extend(
    parent: Network, vocabulary: Vocabulary, counts: Counter[str], preset: Preset
) -> Trained:
    """The parent, with a token for each word of these counts."""
    if vocabulary.tokenizer:  # it can spell them already
        words = dict(counts + Counter(vocabulary.other_words))
        new, vocabulary = [], replace(vocabulary, other_words=words)
    else:
        # The rarest first: they fill what room the parent's last class has.
        new = [word for word, _ in reversed(counts.most_common()) if word not in vocabulary.ids]
        vocabulary = vocabulary.with_words(new, counts)
        share = sum(counts[word] for word in new) / max(counts.total() - counts[END], 1)
        log.info(f"adding {len(new):,} words, which make up {share:.1%} of the text")
    network = parent.with_more_tokens(torch.tensor([float(counts[word]) for word in new]))
    network.config |= preset.config
    for table in network.modules():  # a table of pairs would learn a short text by heart
        if isinstance(table, torch.nn.Embedding):
            table.requires_grad_(False)
    return network, vocabulary


def better_of(parent: Trained, adapted: Trained, valid: Corpus) -> Trained:
    before, after = (_perplexity(*model, valid) for model in (parent, adapted))
    log.info(
        f"valid perplexity with each unknown word at its share of <unk>: "
        f"{before:.1f} before, {after:.1f} after"
    )
    if after <= before:
        return adapted
    log.warning("adapting did not help, so the result is the parent unchanged. Give more text.")
    return parent


def _perplexity(network: Network, vocabulary: Vocabulary, text: Corpus) -> float:
    """Over all words, so that it compares between vocabularies."""
    model = model_of_words(network, vocabulary)
    ends = np.flatnonzero(text.ids == text.words.index(END)) + 1
    sentences = ([text.words[i] for i in ids[:-1]] for ids in np.split(text.ids, ends[:-1]))
    total = sum(model._logprobs(part).sum() for part in batched(sentences, len, _BATCH_TOKENS))
    return math.exp(min(-total / len(text.ids), 700))
