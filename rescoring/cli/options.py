"""The options that lmspn-rescore and lmspn-tune share, and what they set up."""

import logging
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import click

from lmspn.cli.common import Number, options
from lmspn.cli.models import model_options
from lmspn.errors import LmspnError
from lmspn.loading import load, named
from rescoring.data.utterance import Utterance
from rescoring.engine.context import RecordingOf, recording_in_id
from rescoring.engine.rescorer import Rescorer
from rescoring.engine.weights import MAX_WEIGHT, Weights
from rescoring.engine.weights_file import WeightsFile
from rescoring.evaluation.wer import References
from rescoring.formats import inputs
from rescoring.formats.fields import read_table
from rescoring.formats.symbols import SymbolTable
from rescoring.terms.boost import BOOST_NATS
from rescoring.terms.given import check_names, given_terms

FAST_BEAM = 7.0

_WEIGHT = Number(-MAX_WEIGHT, MAX_WEIGHT)

log = logging.getLogger(__name__)


def _named(_: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    pairs = [value.partition("=") for value in values]
    if not all(name and value for name, _, value in pairs):
        raise click.BadParameter(f"give {option.metavar}.")
    if len(named := {name: value for name, _, value in pairs}) < len(pairs):
        raise click.BadParameter("a name is given twice.")
    return named


def _weights(ctx: click.Context, option: click.Parameter, values: tuple[str, ...]) -> Any:
    named = _named(ctx, option, values)
    return {name: _WEIGHT.convert(value, option, ctx) for name, value in named.items()}


job_options = options(
    click.argument("paths", metavar="INPUT...", nargs=-1, required=True),
    model_options,
    click.option(
        "--extra-lm",
        metavar="NAME=MODEL",
        multiple=True,
        callback=_named,
        help="A model with a weight of its own: any file that --spn or --kn5 takes, or "
        "hf:NAME_OR_FOLDER. Untuned, these and the mixture share a weight of 1.",
    ),
    click.option(
        "--boost",
        metavar="FILE",
        help=f"Names or phrases to favour, one a line. Untuned, a match adds {BOOST_NATS:g} nats.",
    ),
    click.option(
        "--column",
        metavar="KEY",
        multiple=True,
        help="A number that each JSON hypothesis carries, as a term.  [default weight: 0]",
    ),
    click.option(
        "--format", type=click.Choice(inputs.FORMATS), help="Of the input.  [default: detected]"
    ),
    click.option("--words", metavar="FILE", help="Kaldi's words.txt."),
    click.option("--manifest", metavar="FILE", help="The manifest of NeMo's beams."),
    click.option("--old-lm", metavar="FILE", help="The LM to subtract from Kaldi's graph costs."),
    click.option("--old-lm-removed", is_flag=True, help="It has been subtracted already."),
    click.option(
        "--lm-scale",
        type=Number(0, MAX_WEIGHT),
        help="How much the language models count against the recogniser's own score (Kaldi's "
        "LMWT).  [default: 0.3 for one total score, else the file's own or 10]",
    ),
    click.option(
        "--word-penalty",
        type=_WEIGHT,
        help="Taken off the LM score for each word: above 0 favours shorter texts, below 0 longer "
        "ones (Kaldi's WIP).  [default: the file's own or 0]",
    ),
    click.option(
        "--oov-penalty",
        type=_WEIGHT,
        help="Taken off the LM score for each word that no model has seen.  [default: 0]",
    ),
    click.option(
        "--old-lm-weight",
        type=Number(0, 1),
        help="The share of the recogniser's own LM score to keep; the new LM has the rest.  "
        "[default: 0]",
    ),
    click.option(
        "--weight",
        metavar="NAME=X",
        multiple=True,
        callback=_weights,
        help="Adds X times a term to the LM score. Built in, with a default of 0: frequency (of "
        "the words), oov_letters (of unknown words), list_rank (the place in the list) and "
        "recording (words heard elsewhere in it).",
    ),
    click.option("--beam", type=Number(0, min_open=True), help="Prune lattices.  [default: exact]"),
    click.option("--fast", is_flag=True, help=f"Short for --beam {FAST_BEAM:g}."),
    click.option(
        "--carry-context",
        is_flag=True,
        help="Use each recording's other utterances: a recurrent SPN reads the earlier ones, and "
        "the recording term counts their words.",
    ),
    click.option(
        "--segments",
        metavar="FILE",
        help="`utt-id recording-id` lines.  [default: the id up to its last - or _]",
    ),
    click.option("--allow-oov", is_flag=True, help="Go on though a model lacks most words."),
    click.option("--cer", is_flag=True, help="Count errors in characters, not words."),
)


@dataclass
class Job:
    paths: tuple[str, ...]
    spn: tuple[str, ...]
    kn5: tuple[str, ...]
    spn_weight: float | None
    device: str
    extra_lm: dict[str, str]
    boost: str | None
    column: tuple[str, ...]
    format: str | None
    words: str | None
    manifest: str | None
    old_lm: str | None
    old_lm_removed: bool
    lm_scale: float | None
    word_penalty: float | None
    oov_penalty: float | None
    old_lm_weight: float | None
    weight: dict[str, float]
    beam: float | None
    fast: bool
    carry_context: bool
    segments: str | None
    allow_oov: bool
    cer: bool

    def __post_init__(self) -> None:
        if self.old_lm and self.old_lm_removed:
            raise click.UsageError("give --old-lm or --old-lm-removed, not both.")
        check_names([*self.extra_lm, *self.column])

    @property
    def model_names(self) -> list[str]:
        paths = named("spn", self.spn) | named("kn5", self.kn5) | self.extra_lm
        paths |= {"old_lm": self.old_lm} if self.old_lm else {}
        return [f"{name}: {path}" for name, path in paths.items()]

    @property
    def weights(self) -> Weights:
        own = Weights(self.lm_scale, self.word_penalty, self.oov_penalty, self.old_lm_weight)
        return own.with_weights(self.weight)

    @cached_property
    def symbols(self) -> SymbolTable | None:
        return SymbolTable(self.words) if self.words else None

    def read(self, references: References | None, frame_shift: float = 0.01) -> Iterator[Utterance]:
        """Reads the first utterance at once, so that bad input is refused before models load."""
        if not (self.spn or self.kn5 or self.extra_lm):
            log.info("no model (--spn, --kn5): starting from the first-pass scores")
        utterances = inputs.read(
            *self.paths,
            format=self.format,
            words=self.symbols,
            manifest=self.manifest,
            frame_shift=frame_shift,
        )
        if references:
            utterances = references.matched(
                utterances, self.recording_of if self.segments else None
            )
        return chain([next(utterances)], utterances)

    def rescorer(self, stored: WeightsFile) -> Rescorer:
        """Flags override stored weights."""
        if given := self.weights.given():
            weights = replace(stored.weights.with_weights(given), keep_first_pass=False)
            stored = replace(stored, weights=weights)
        if self.spn_weight is not None:
            stored = replace(stored, spn_weight=self.spn_weight)
        terms = given_terms(self.extra_lm, (), None, self.device)
        model = load(self.spn, self.kn5, device=self.device) if self.spn or self.kn5 else None
        old_lm = load(kn5=self.old_lm).models["kn5"] if self.old_lm else None
        rescorer = Rescorer(
            model,
            stored,
            old_lm="removed" if self.old_lm_removed else old_lm,
            beam=self.beam or (FAST_BEAM if self.fast else None),
            allow_oov=self.allow_oov,
            terms=terms,
            columns=self.column,
            boost=self.boost,
        )
        # torch lets other threads run while it works; kenlm does not.
        if self.spn and sys.modules["torch"].get_num_threads() > 1:
            rescorer.lattice_threads = 2
        if (mixture := rescorer.mixture) and len(mixture.models) > 1:
            shares = mixture.shares.items()
            log.info("mixing for each word: %s", " ".join(f"{n}={w:.3g}" for n, w in shares))
        return rescorer

    @property
    def recording_of(self) -> RecordingOf:
        return self._in_segments if self.segments else recording_in_id

    def _in_segments(self, id: str) -> str:
        if not (fields := self._segments.get(id, ("", ""))[1].split()):
            raise LmspnError(f"{self.segments}: no recording for {id}. Add its line.")
        return fields[0]

    @cached_property
    def _segments(self) -> dict[str, tuple[str, str]]:
        return read_table(self.segments or "")
