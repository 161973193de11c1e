"""From a text to a trained network."""

import copy
import hashlib
import logging
import math
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path

import torch

from lmspn.errors import gpu_memory_errors
from lmspn.files import PathLike
from lmspn.lm import LanguageModel
from lmspn.loading import Source
from lmspn.networks.network import Network, RecurrentNetwork
from lmspn.networks.presets import Preset, Schedule
from lmspn.neural.checkpoint import ARCHITECTURES, load_model
from lmspn.neural.devices import choose_device, keep_freed_memory
from lmspn.neural.model import NeuralModel
from lmspn.neural.subword import model_of_words
from lmspn.text.corpus import Corpus, Ids, count_ids
from lmspn.text.sentences import Text
from lmspn.text.vocabulary import Vocabulary
from lmspn.training import resuming, sizing, starting
from lmspn.training.cache_fit import fit_cache
from lmspn.training.classes import class_order
from lmspn.training.partner import partner_for
from lmspn.training.texts import Texts, read_tokenizer, vocabulary_of
from lmspn.training.trainer import Trainer
from lmspn.training.workers import Workers, join_workers

log = logging.getLogger(__name__)

_training_memory_errors = partial(gpu_memory_errors, "Lower --batch-size, or give --device cpu.")


@_training_memory_errors()
def train_model(
    text: Text,
    valid_text: Text | None,
    output: Path | None,
    preset: Preset,
    *,
    vocabulary_size: int | None = None,
    sentencepiece: int | PathLike | None = None,
    init_from: Source | None = None,
    adapt: Source | None = None,
    for_mixture: Source | None = None,
    epochs: int | None = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    max_minutes: float | None = None,
    resume: bool = False,
    seed: int = 1,
    device: str = "auto",
) -> LanguageModel:
    with join_workers(device) as workers:
        # All that can fail before the text is read.
        saved = resuming.load_run(output) if resume and output else None
        pieces = (
            sentencepiece
            if isinstance(sentencepiece, int | None)
            else read_tokenizer(sentencepiece)
        )
        parent, preset, network = _inherited(init_from, adapt, for_mixture, preset)
        preset = preset.with_schedule(epochs=epochs)

        texts = Texts.read(text, valid_text)
        # Kept, so that a resumed run has the same network on any machine and with any time left.
        work = saved.get("work") if saved else sizing.affordable_work(max_minutes, workers)
        if preset.sizes_itself:
            preset, size = sizing.sized(preset, texts.counts, work or math.inf)
            vocabulary_size = vocabulary_size or size
            if workers.leads:
                log.info("chose a width of %d", preset.config["hidden"])
        else:
            preset = preset.for_text(len(texts.train.ids), learning_rate)
        preset = preset.with_schedule(learning_rate=learning_rate, batch_size=batch_size)
        if parent is None:
            vocabulary = vocabulary_of(texts.counts, vocabulary_size, pieces)
        elif adapt:
            network, vocabulary = starting.extend(*parent, texts.counts, preset)
        else:
            vocabulary = parent[1]
        if workers.leads:
            texts.report(vocabulary, inherited=parent[1].ids if parent else ())
        settings = _settings(texts, vocabulary, preset, seed)
        if saved and output:
            resuming.check_same_run(output, saved, settings)
            if saved["progress"]["finished"]:
                log.warning(f"{output}: this run has finished. Leave out --resume to train anew.")
                return model_of_words(*load_model(output), workers.device)

        torch.manual_seed(seed)
        size = len(vocabulary.tokens)
        order = torch.arange(size)
        if network is None:
            order = saved["order"] if saved else _class_order(texts.train, vocabulary, workers)
        vocabulary = vocabulary.reordered(order.tolist())
        tokens, valid = texts.train.encode(vocabulary), texts.valid
        del texts  # unmaps the training text's file
        if network is None:
            network = _started(ARCHITECTURES[preset.architecture](size, **preset.config), tokens)
        valid_tokens = valid.encode(vocabulary)
        partner = partner_for(tokens, valid_tokens, vocabulary) if preset.for_mixture else None
        trainer = Trainer(network, tokens, valid_tokens, preset.schedule, seed, workers, partner)
        loss_before = trainer.loss_on(trainer.valid, trainer.partner) if partner else math.inf
        keep_freed_memory()
        files = None
        if output:
            fixed = {"settings": settings, "order": order, "work": work}
            files = resuming.RunFiles(output, trainer, vocabulary, fixed)
            if saved:
                files.resume(saved)
            else:
                files.begin()
        best = _run(trainer, valid, max_minutes, files)
        if parent and trainer.progress.best_loss > loss_before:
            log.warning("training for the mixture did not help, so the result is the parent.")
            best = parent[0]
        elif isinstance(best, RecurrentNetwork) and best.cache is not None:
            fit_cache(best, best.cache, trainer.valid, trainer.partner)
        if parent and adapt:
            best, vocabulary = starting.better_of(parent, (best, vocabulary), valid)
        if files:
            files.finish(best, vocabulary)
        return model_of_words(best, vocabulary, workers.device)


def _inherited(
    init_from: Source | None, adapt: Source | None, for_mixture: Source | None, preset: Preset
) -> tuple[tuple[Network, Vocabulary] | None, Preset, Network | None]:
    """(the model that training starts from, the preset that suits it, any network grown of it)."""
    if not (source := adapt or init_from or for_mixture):
        return None, preset, None
    parent = starting.parent_of(source)
    if adapt:
        return parent, starting.adapting_preset(parent[0]), None
    if for_mixture:
        return parent, starting.mixture_preset(parent[0]), copy.deepcopy(parent[0]).requires_grad_()
    return parent, preset, starting.grow(parent[0], preset)


def _settings(texts: Texts, vocabulary: Vocabulary, preset: Preset, seed: int) -> dict[str, object]:
    """What a resumed run must share with the one that it goes on from."""
    return {
        "training text": texts.train.fingerprint(),
        "validation text": texts.valid.fingerprint(),
        "vocabulary": hashlib.sha256("\n".join(vocabulary.tokens).encode()).hexdigest(),
        resuming.OPTIONS: asdict(preset),
        "seed": seed,
    }


@_training_memory_errors()
def train_network(
    build: Callable[[list[str]], Network],
    text: Text,
    valid: Text,
    schedule: Schedule,
    *,
    max_minutes: float | None = None,
    seed: int = 1,
    device: str = "auto",
) -> LanguageModel:
    """Train a network of your own on a text's words, and return it at its best on `valid`.

    `build` gets the vocabulary, in the order of the ids that the network will see.
    """
    workers = Workers(choose_device(device))
    train, held_out = Corpus.read(text), Corpus.read(valid)
    torch.manual_seed(seed)
    vocabulary = Vocabulary.of_words(train.counts(), None)
    vocabulary = vocabulary.reordered(_class_order(train, vocabulary, workers).tolist())
    tokens = train.encode(vocabulary)
    network = _started(build(vocabulary.tokens), tokens)
    trainer = Trainer(network, tokens, held_out.encode(vocabulary), schedule, seed, workers)
    return NeuralModel(_run(trainer, held_out, max_minutes), vocabulary)


def _class_order(train: Corpus, vocabulary: Vocabulary, workers: Workers) -> torch.Tensor:
    order = class_order(train.encode(vocabulary), len(vocabulary.tokens))
    return workers.from_leader(torch.tensor(order))


def _started(network: Network, tokens: Ids) -> Network:
    counts = torch.from_numpy(count_ids(tokens, network.vocabulary_size)) + 0.1
    network.start_from_unigram((counts / counts.sum()).log())
    return network


def _run(
    trainer: Trainer,
    valid: Corpus,
    max_minutes: float | None,
    files: resuming.RunFiles | None = None,
) -> Network:
    network, workers = trainer.network, trainer.workers
    if workers.leads:
        parameters = sum(parameter.numel() for parameter in network.parameters())
        log.info(
            f"{len(trainer.batches.tokens):,} tokens of {network.vocabulary_size:,} types, "
            f"{parameters:,} parameters, on {workers.device}"
            + (f", in {workers.count} processes" if workers.count > 1 else "")
        )

    def perplexity(loss: float) -> float:
        """Per word, whatever the tokens."""
        return math.exp(min(loss * len(trainer.valid) / len(valid.ids), 700))

    seconds = math.inf if max_minutes is None else 60 * max_minutes
    saving = (files.keep_best, files.save_state) if files else ()
    best = trainer.run(seconds, perplexity, *saving)
    if workers.leads:
        log.info("valid perplexity %.1f at its best", perplexity(trainer.progress.best_loss))
    return best
