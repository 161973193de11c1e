"""A decoder for a CTC model's posteriors, with pyctcdecode's methods."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from lmspn.arrays import Ints
from lmspn.errors import LmspnError
from lmspn.files import PathLike
from lmspn.lm import LanguageModel
from lmspn.loading import load
from lmspn.text.language import language_of
from rescoring.api.fingerprints import ungated
from rescoring.api.rescorer import Rescorer
from rescoring.api.weights_file import AnyWeights, WeightsFile
from rescoring.data.results import Rescored, RescoredLattice
from rescoring.data.timing import carry
from rescoring.data.utterance import FirstPass, Lattice, Source, TimedWord
from rescoring.data.weights import check_weight
from rescoring.decoders.ctc.frames import Frames, wins_of
from rescoring.decoders.ctc.labels import labels_for
from rescoring.decoders.ctc.lexicon import Lexicons, everyday_lexicons
from rescoring.decoders.ctc.search import BEAMS, Heard, Search
from rescoring.decoders.ctc.weights import Fixed
from rescoring.engine.engine import Engine
from rescoring.engine.run import Run
from rescoring.features.feature import Batch
from rescoring.glossary.boost import BOOST_NATS
from rescoring.glossary.entries import AnyGlossary, Glossaries
from rescoring.glossary.respelling import GlossaryPlugin
from rescoring.glossary.rules import RulesPlugin

__all__ = ["Beam", "CtcDecoder", "build_decoder"]

_OF_WORDS = ("frequency", "oov_letters", "boost", "new_lm")  # the terms that score arcs
_USUAL_BETA, _USUAL_HOTWORD_WEIGHT = 1.5, 10.0  # pyctcdecode's
_MOST_BEAMS = 100
_CORES = min(os.cpu_count() or 1, 4)  # the rest of the work holds the GIL, so more gain nothing


class Beam(NamedTuple):
    text: str
    last_lm_state: None
    text_frames: list[tuple[str, tuple[int, int]]]  # each word, its first frame and its end
    logit_score: float  # ln P of the text under the CTC model
    lm_score: float  # the total


def build_decoder(
    labels: Sequence[str] | Mapping[str, int],
    model: LanguageModel | PathLike | None = None,
    weights: AnyWeights = None,
    *,
    alpha: float | None = None,
    beta: float | None = None,
    boost: AnyGlossary | None = None,
    language: str | None = None,
) -> "CtcDecoder":
    """As pyctcdecode's build_ctcdecoder. Each word adds alpha * ln P(word) + beta.

    `model` may be a KenLM file. With no `alpha` and no tuned `weights`, the weights are automatic.
    """
    if isinstance(model, str | os.PathLike):
        model = load(kn5=model)
    if isinstance(labels, Mapping):  # a tokenizer's vocabulary
        labels = sorted(labels, key=labels.__getitem__)
    stored = ungated(WeightsFile.of(weights))
    # Terms that score whole sentences are for reranking the beams.
    terms = {name: w for name, w in stored.weights.terms.items() if name in _OF_WORDS}
    stored = replace(
        stored,
        weights=replace(stored.weights, terms=terms),
        models={name: x for name, x in stored.models.items() if name not in stored.weights.terms},
        files=replace(stored.files, old_lm=None, extra_lm={}, column=()),
        corrections=None,
    )
    decoder = CtcDecoder(tuple(labels), Rescorer(model, stored, boost=boost), language)
    given = {"alpha": alpha, "beta": beta}
    decoder.reset_params(**{name: value for name, value in given.items() if value is not None})
    return decoder


class CtcDecoder:
    """Made by `build_decoder`. Threads may share it, and it can be pickled."""

    def __init__(self, labels: tuple[str, ...], rescorer: Rescorer, language: str | None) -> None:
        if not (labels and all(isinstance(label, str) for label in labels)):
            raise LmspnError("the labels must be strings, one for each column, in order.")
        if rescorer.glossaries and not rescorer.glossaries.of(""):
            raise LmspnError("a decoder knows no ids. Give it one glossary for all speech.")
        self._labels, self._rescorer, self._language = labels, rescorer, language
        model, stored = rescorer.engine.settings.model, rescorer.stored
        self._lexicons = Lexicons(model) if model else everyday_lexicons()
        self._engine = lru_cache(maxsize=8)(self._engine_with)
        self._fixed = Fixed()
        if not (stored.is_automatic or stored.weights.keep_first_pass):
            tuned = rescorer.engine.weights_for(Source(FirstPass.CTC))
            share = None if stored.first_pass == "CTC" else 0.0
            self._fixed = Fixed(tuned.lm_scale, tuned.lm_scale * tuned["n_words"], share)
        # Tables are built now, and not in the first call.
        is_english = not model and "".join(labels).replace("\u2581", "").isascii()
        self._lexicons.of(language or self._lexicons.language or ("en" if is_english else None))
        if not (language or self._lexicons.language):
            language_of(["\u2047"])
        if mixture := self._engine(())[0].features.mixture:
            mixture.of_lists(Batch.of_texts(["THE the \u2047"]))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._labels, self._rescorer, self._language), {"_fixed": self._fixed}

    def reset_params(self, **params: float) -> None:
        if unused := params.keys() - {"alpha", "beta"}:
            raise ValueError(f"an lmspn decoder has alpha and beta, but no {min(unused)}.")
        scale, bonus, share, _ = self._fixed
        if "alpha" in params:
            bonus = _USUAL_BETA if bonus is None else bonus
            scale, share = check_weight("lm_scale", params["alpha"]), 0.0
        if "beta" in params:
            bonus = check_weight("beta", params["beta"])
        self._fixed = Fixed(scale, bonus, share)

    def decode(self, logits: Any, beam_width: int | None = None, **options: Any) -> str:
        """`logits` is [frames, tokens]: logits, log probabilities or probabilities."""
        return self.decode_batch([logits], beam_width, **options)[0]

    def decode_beams(
        self, logits: Any, beam_width: int | None = None, **options: Any
    ) -> list[Beam]:
        """The best distinct texts, the best first."""
        return _beams(next(self._results([logits], beam_width, **options)), beam_width)

    def decode_batch(self, *arguments: Any, **options: Any) -> list[str]:
        """The texts of a list of logits, by threads. A pool before the list is not used."""
        return [" ".join(result.best()) for result in self._of_batch(*arguments, **options)]

    def decode_beams_batch(self, *arguments: Any, **options: Any) -> list[list[tuple[Any, ...]]]:
        """As pyctcdecode's, the beams have no `last_lm_state`."""
        results, width = self._of_batch(*arguments, **options), options.get("beam_width")
        return [[(beam.text, *beam[2:]) for beam in _beams(result, width)] for result in results]

    def _of_batch(self, *arguments: Any, pool: object = None, **options: Any) -> Iterator[Rescored]:
        if arguments and (arguments[0] is None or hasattr(arguments[0], "map")):
            arguments = arguments[1:]
        batch, *rest = arguments or [options.pop("logits_list")]
        return self._results(list(batch), *rest, **options)

    def _results(
        self,
        batch: list[Any],
        beam_width: int | None = None,
        *,
        hotwords: Iterable[str] | None = None,
        hotword_weight: float = _USUAL_HOTWORD_WEIGHT,
        threads: int | None = None,
        beam_prune_logp: float | None = None,
        token_min_logp: float | None = None,
        prune_history: bool = False,
    ) -> Iterator[Rescored]:
        """The last three are pyctcdecode's ways to save time, and change nothing."""
        if beam_width is not None and beam_width < 1:
            raise LmspnError(f"beam_width must be at least 1, not {beam_width}.")
        beams = BEAMS._replace(states=beam_width or BEAMS.states)
        hot = (hotwords,) if isinstance(hotwords, str) else tuple(hotwords or ())
        engine, glossary = self._engine(hot if hotword_weight > 0 else ())
        nats = BOOST_NATS * hotword_weight / _USUAL_HOTWORD_WEIGHT if hot else None

        def lattice_of(logits: Any) -> Lattice:
            frames = Frames.of(logits, len(self._labels))
            labels = labels_for(self._labels, wins_of([frames]))
            heard = Heard("the logits", frames, frame_shift=1.0, glossary=glossary)
            fixed = self._fixed._replace(boost=nats)
            return Search([heard], labels, self._lexicons, self._language, fixed).lattice(0, beams)

        run = Run(engine, is_reported=False)
        if (threads := min(len(batch), threads or _CORES)) < 2:
            yield from run.results(map(lattice_of, batch))
            return
        with ThreadPoolExecutor(threads) as workers:
            yield from run.results(workers.map(lattice_of, batch))

    def _engine_with(self, hotwords: tuple[str, ...]) -> tuple[Engine, frozenset[str]]:
        """(an engine that takes its scale and bonus from each lattice, the glossary's words)."""
        settings, glossaries = self._rescorer.engine.settings, self._rescorer.glossaries
        glossary = glossaries.of("") if glossaries else None
        plugins = settings.plugins
        if any(map(str.strip, hotwords)):
            glossaries = Glossaries([*(glossary.entries.values() if glossary else ()), *hotwords])
            glossary, rules = glossaries.of(""), [x for x in plugins if isinstance(x, RulesPlugin)]
            plugins = [*rules, GlossaryPlugin(glossaries, is_untuned=False)]
        settings = replace(
            settings,
            weights=replace(settings.weights, lm_scale=None, word_penalty=None),
            is_automatic=False,
            plugins=plugins,
            allow_oov=True,  # the lexicon stands in for what a model lacks
            tuned_on=None,
        )
        return Engine(settings), glossary.words if glossary else frozenset()


def _beams(result: Rescored, width: int | None) -> list[Beam]:
    searched = result if isinstance(result, RescoredLattice) else result.lattice
    assert searched
    lattice, beams = searched.input, dict[str, Beam]()
    for path in searched.paths(searched.totals, min(width or _MOST_BEAMS, _MOST_BEAMS)):
        arcs = searched.origin[path]
        words = lattice.words_on(arcs) if beams else result.best()  # which a rule may have changed
        scores = float(lattice.acoustic[arcs].sum()), float(searched.totals[path].sum())
        text = " ".join(words)
        beams.setdefault(text, Beam(text, None, _frames_of(words, lattice, arcs), *scores))
    return list(beams.values())


def _frames_of(words: list[str], lattice: Lattice, arcs: Ints) -> list[tuple[str, tuple[int, int]]]:
    arcs = arcs[lattice.word[arcs] != 0]
    heard = [lattice.words[word] for word in lattice.word[arcs].tolist()]
    timed = list(map(TimedWord, heard, *(times.tolist() for times in lattice.spans(arcs))))
    timed = timed if heard == words else carry(timed, words)
    return [(word.word, (round(word.begin), round(word.end))) for word in timed]
