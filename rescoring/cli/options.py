"""The options that lmspn-rescore and lmspn-tune share, and what they set up."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from types import SimpleNamespace
from typing import Any

import click

from lmspn.cli.common import INPUT, MODEL, MODELS, Number, Section, options
from lmspn.cli.models import model_options
from lmspn.errors import LmspnError
from lmspn.loading import load
from lmspn.mixture import Mixture
from rescoring.api.files import Files
from rescoring.api.inputs import Decoder
from rescoring.api.rescorer import Rescorer
from rescoring.api.user_features import check_names
from rescoring.api.weights_file import WeightsFile
from rescoring.data.recordings import RecordingOf, recording_in_id
from rescoring.data.utterance import Utterance
from rescoring.data.weights import FLAG_WEIGHTS, MAX_WEIGHT, Weights
from rescoring.decoders.audio_files import holds_audio
from rescoring.decoders.ctc.arrays import holds_arrays
from rescoring.decoders.decoder import MODEL as ASR_MODEL
from rescoring.evaluation.references import References
from rescoring.formats import inputs
from rescoring.formats.fields import read_table
from rescoring.formats.symbols import SymbolTable
from rescoring.glossary.entries import Glossaries
from rescoring.rover.combination import Combination, vote

FAST_BEAM = 7.0
TOKENS_HELP = "The labels of CTC posteriors.  [default: vocab.json or tokens.txt beside them]"
FRAME_SHIFT_HELP = (
    "Seconds in a frame, for word times: 0.02 for wav2vec2's posteriors, 0.03 for Kaldi's chain "
    "models.  [default: 0.01 for Kaldi]"
)

INPUTS = Section("Input")
WEIGHTS = Section("Weights, if not automatic")
LATTICES = Section("Lattices", last=True)
KALDI = Section("Kaldi", last=True)

_WEIGHT = Number(-MAX_WEIGHT, MAX_WEIGHT)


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
    click.argument("paths", metavar="INPUT...", type=INPUT, nargs=-1, required=True),
    click.option(
        "--boost",
        type=INPUT,
        help="A glossary of names and terms to get right: a list, a table or a document. In a "
        "folder, ID.txt is the glossary of the recording or utterance ID.",
    ),
    click.option(
        "--combine",
        is_flag=True,
        help="Each INPUT is another recogniser's output for the same speech: vote among them.",
    ),
    click.option("--cer", is_flag=True, help="Count errors in characters, not words."),
    click.option("--case-sensitive", is_flag=True, help="Count a wrong letter case as an error."),
    model_options,
    MODELS.option(
        "--extra-lm",
        type=MODEL,
        metavar="NAME=MODEL",
        multiple=True,
        callback=_named,
        help="A model with a weight of its own: an SPN, an n-gram model, or hf:NAME_OR_FOLDER.",
    ),
    MODELS.option(
        "--carry-context",
        is_flag=True,
        help="Use each recording's other utterances: a recurrent SPN reads the earlier ones, and "
        "the recording term counts their words.",
    ),
    MODELS.option("--allow-oov", is_flag=True, help="Go on though a model lacks most words."),
    INPUTS.option(
        "--format",
        type=click.Choice(inputs.FORMATS),
        metavar="NAME",
        help=f"One of {', '.join(inputs.FORMATS)}.  [default: detected]",
    ),
    INPUTS.option(
        "--asr-model",
        type=MODEL,
        default=ASR_MODEL,
        show_default=True,
        metavar="NAME_OR_FOLDER",
        help="The Whisper or CTC model that decodes audio.",
    ),
    INPUTS.option("--tokens", type=INPUT, help=TOKENS_HELP),
    INPUTS.option("--frame-shift", type=Number(0, min_open=True), help=FRAME_SHIFT_HELP),
    INPUTS.option(
        "--language",
        help="Of audio or posteriors, such as en.  [default: the model's own, or detected]",
    ),
    INPUTS.option("--manifest", type=INPUT, help="The manifest of NeMo's beams."),
    INPUTS.option(
        "--column",
        metavar="KEY",
        multiple=True,
        help="A number that each JSON hypothesis carries, as a term to tune or give a --weight.",
    ),
    WEIGHTS.option(
        "--lm-scale",
        type=Number(0, MAX_WEIGHT),
        help="How much the LM score counts against the recogniser's own (Kaldi's LMWT). About 0.3 "
        "suits one total score, and 10 acoustic scores.",
    ),
    WEIGHTS.option(
        "--word-penalty",
        type=_WEIGHT,
        help="Taken off the LM score for each word: above 0 favours shorter texts, below 0 longer "
        "ones (Kaldi's WIP).  [default: the file's own or 0]",
    ),
    WEIGHTS.option(
        "--oov-penalty",
        type=_WEIGHT,
        help="Taken off the LM score for each word that no model has seen.  [default: 0]",
    ),
    WEIGHTS.option(
        "--old-lm-weight",
        type=Number(0, 1),
        help="The share of the recogniser's own LM score to keep; the new LM has the rest.",
    ),
    WEIGHTS.option(
        "--weight",
        metavar="NAME=X",
        multiple=True,
        callback=_weights,
        help="Adds X times a term to the LM score. Built in: frequency (of the words), oov_letters "
        "(of unknown words), list_rank (the place in the list) and recording (words heard "
        "elsewhere in it).",
    ),
    LATTICES.option(
        "--beam",
        type=Number(0, min_open=True),
        help="Drop paths this far behind the best. 10 seldom misses the best path, and is several "
        "times quicker.  [default: exact]",
    ),
    LATTICES.option("--fast", is_flag=True, help=f"Short for --beam {FAST_BEAM:g}."),
    KALDI.option("--words", type=INPUT, help="The symbol table, words.txt."),
    KALDI.option("--old-lm", type=MODEL, help="The LM to subtract from the graph costs."),
    KALDI.option("--old-lm-removed", is_flag=True, help="It has been subtracted already."),
    KALDI.option(
        "--segments",
        type=INPUT,
        help="`utt-id recording-id` lines.  [default: the input's own recordings, else the id up "
        "to its last - or _]",
    ),
)


class Job(SimpleNamespace):
    """Has each of those options as an attribute."""

    share = slice(None)  # of the audio files, to be decoded

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        if self.old_lm and self.old_lm_removed:
            raise click.UsageError("give --old-lm or --old-lm-removed, not both.")
        check_names([*self.extra_lm, *self.column])

    @cached_property
    def stored(self) -> WeightsFile:
        """Any weights file, with the flags over it."""
        weights = Weights(*(getattr(self, name) for name in FLAG_WEIGHTS))
        files = Files(self.spn, self.kn5, self.old_lm, self.extra_lm, self.boost, self.column)
        stored = WeightsFile.of(self.weights)
        return stored.overridden(weights.updated(self.weight), self.spn_weight, files)

    @cached_property
    def glossaries(self) -> Glossaries | None:
        return Glossaries(self.stored.files.boost) if self.stored.files.boost else None

    @cached_property
    def model(self) -> Mixture | None:
        files = self.stored.files
        return load(files.spn, files.kn5, device=self.device) if files.spn or files.kn5 else None

    @property
    def _decodes(self) -> bool:
        return any(holds_arrays(path) or holds_audio(path) for path in self.paths)

    @cached_property
    def symbols(self) -> SymbolTable | None:
        return SymbolTable(self.words) if self.words else None

    @cached_property
    def references(self) -> References | None:
        if self.ref is None:
            return None
        return References(self.ref, self.cer, case_sensitive=self.case_sensitive)

    @property
    def reading(self) -> dict[str, Any]:
        """The options of `rescoring.read`."""
        options = {"boost": self.glossaries, "tokens": self.tokens, "share": self.share}
        lm = self.model if self._decodes else None
        decoder = Decoder(self.asr_model, self.language, self.device, lm=lm, **options)
        of_files = {"format": self.format, "words": self.symbols, "manifest": self.manifest}
        return of_files | {"frame_shift": self.frame_shift, "decoder": decoder}

    def read(self, combination: Combination | None) -> Iterator[Utterance]:
        utterances: Iterator[Utterance]
        if self.combine:
            utterances = iter(vote(self.paths, combination, **self.reading))
        else:
            utterances = inputs.read(*self.paths, **self.reading)
        if self.references:
            utterances = self.references.matched(
                utterances, self.recording_of if self.segments else None
            )
        return utterances

    def started(self, utterances: Iterator[Utterance]) -> Iterator[Utterance]:
        """Reads one, so that bad input is refused before models load. Decoding is dearer."""
        if self._decodes:
            return utterances
        return chain([next(utterances)], utterances)

    def rescorer(self, stored: WeightsFile, **more: Any) -> Rescorer:
        return Rescorer(
            self.model,
            stored,
            old_lm="removed" if self.old_lm_removed else None,
            beam=self.beam or (FAST_BEAM if self.fast else None),
            allow_oov=self.allow_oov,
            boost=self.glossaries,
            device=self.device,
            **more,
        )

    @property
    def recording_of(self) -> RecordingOf:
        return self._in_segments if self.segments else recording_in_id

    def _in_segments(self, id: str) -> str:
        if not (fields := self._segments.get(id, ("", ""))[1].split()):
            raise LmspnError(f"{self.segments}: no recording for {id}. Add its line.")
        return fields[0]

    @cached_property
    def _segments(self) -> dict[str, tuple[str, str]]:
        return read_table(self.segments)
