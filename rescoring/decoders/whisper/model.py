"""Whisper's network, run by CTranslate2 in 8 bits."""

import json
import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import ctranslate2
import numpy as np
from tokenizers import Tokenizer

from lmspn.errors import LmspnError, gpu_memory_errors, is_out_of_memory
from rescoring.data.utterance import TimedWord
from rescoring.decoders.sound import Samples
from rescoring.decoders.whisper.converting import SETTINGS, TOKENIZER, converted

_MAX_TOKENS_PER_SECOND = 30  # English has about 4, and scripts that are spelt in bytes up to 20
_PATIENCE = 1.5  # or hypotheses that stop early could end the search before a whole one is found

log = logging.getLogger(__name__)


class Beam(NamedTuple):
    text: str
    score: float  # ln P(tokens | audio): the sum over the tokens and the end
    tokens: tuple[int, ...]
    is_cut: bool = False  # made to end at the limit of length
    timed: Sequence[TimedWord] = ()  # only of the best


class Encoded(NamedTuple):
    samples: Samples
    states: Any  # the encoder's, as an array [1, frames, width]
    language: str = "en"


class WhisperModel:
    @gpu_memory_errors()
    def __init__(self, name: str, device: str) -> None:
        if not (match := re.fullmatch(r"auto|cpu|cuda(?::(\d+))?", device)):
            raise LmspnError(f"Whisper cannot run on {device!r}. Give --device auto, cpu or cuda.")
        index = int(match[1] or 0)
        has_gpu = device != "cpu" and index < ctranslate2.get_cuda_device_count()
        if device.startswith("cuda") and not has_gpu:
            raise LmspnError(f"there is no GPU for --device {device}. Use --device cpu.")
        with converted(name) as folder:
            settings = json.loads((folder / SETTINGS).read_text())
            self.tokenizer: Any = Tokenizer.from_file(str(folder / TOKENIZER))
            self.rate, self.seconds, self._hop = (settings[k] for k in ("rate", "seconds", "hop"))
            self.languages: dict[str, int] = settings["languages"]
            self.codes: dict[str, str] = settings["codes"]  # of languages, by their names
            self.own_language: str | None = settings["language"]
            self._positions: int = settings["positions"]
            self._filters = np.array(settings["filters"], np.float32)
            if not (has_gpu and self._starts_on_gpu(folder, index, device == "auto")):
                self._model = ctranslate2.models.Whisper(str(folder), compute_type="auto")

    def _starts_on_gpu(self, folder: Path, index: int, may_fail: bool) -> bool:
        try:
            self._model = ctranslate2.models.Whisper(
                str(folder), "cuda", device_index=index, compute_type="auto"
            )
            self.hear(np.zeros(0, np.float32))  # cuBLAS is looked for only now
        except RuntimeError as error:
            if is_out_of_memory(error):
                raise
            message = f"Whisper cannot use the GPU ({error}). CTranslate2 needs CUDA 12's cuBLAS."
            if not may_fail:
                raise LmspnError(message) from None
            log.warning("%s Decoding on the CPU.", message)
            return False
        return True

    def features(self, samples: Samples) -> Samples:
        """Whisper's log-mel spectrogram, [1, bands, frames]."""
        size = 2 * (len(self._filters) - 1)
        padded = np.pad(samples, (0, self.seconds * self.rate - len(samples)))
        frames = np.lib.stride_tricks.sliding_window_view(
            np.pad(padded, size // 2, "reflect"), size
        )
        spectra = np.fft.rfft(frames[: len(padded) : self._hop] * np.hanning(size + 1)[:-1])
        power = (spectra.real**2 + spectra.imag**2).astype(np.float32)
        bands = np.log10(np.maximum(power @ self._filters, 1e-10)).T
        return np.ascontiguousarray((np.maximum(bands, bands.max() - 8)[None] + 4) / 4, np.float32)

    @gpu_memory_errors()
    def hear(self, samples: Samples) -> Encoded:
        states = self._model.encode(_view(self.features(samples)), to_cpu=True)
        return Encoded(samples, np.array(states))

    @gpu_memory_errors()
    def detect(self, heard: Encoded) -> tuple[str, float]:
        """The likeliest language, and the probability of no speech."""
        states, start = _view(heard.states), self._start(heard)[:1]
        [[(language, _), *_]] = self._model.detect_language(states)
        [step] = self._model.generate(
            states, [start], beam_size=1, max_length=2, return_no_speech_prob=True
        )
        return language.strip("<|>"), step.no_speech_prob

    def _start(self, heard: Encoded) -> list[int]:
        task = [f"<|{heard.language}|>", "<|transcribe|>"] if self.languages else []
        return list(map(self.tokenizer.token_to_id, ["<|startoftranscript|>", *task]))

    @gpu_memory_errors()
    def search(
        self, batch: Sequence[Encoded], width: int, prompt: str = ""
    ) -> list[tuple[list[Beam], float]]:
        """For each segment, all that the search finished, and the probability of no speech."""
        id = self.tokenizer.token_to_id
        hint = self.tokenizer.encode(" " + prompt, add_special_tokens=False).ids
        hint = [token for token in hint if token < id("<|endoftext|>")][-(self._positions // 4) :]
        before = [id("<|startofprev|>"), *hint] if prompt else []
        prompts = [[*before, *self._start(heard), id("<|notimestamps|>")] for heard in batch]
        room = self._positions - len(prompts[0]) - 1
        limits = [
            min(room, _MAX_TOKENS_PER_SECOND * (1 + len(heard.samples) // self.rate))
            for heard in batch
        ]
        results = self._model.generate(
            _view(np.concatenate([heard.states for heard in batch])),
            prompts,
            beam_size=width,
            patience=_PATIENCE,
            num_hypotheses=int(_PATIENCE * width),
            max_length=max(limits) + max(*limits, len(prompts[0])),  # at most half is output
            return_scores=True,
            return_no_speech_prob=True,
        )
        return [
            (self._beams(result, limit), result.no_speech_prob)
            for result, limit in zip(results, limits, strict=True)
        ]

    def _beams(self, result: Any, limit: int) -> list[Beam]:
        return [
            Beam(self.tokenizer.decode(ids).strip(), mean * len(ids), tuple(ids), len(ids) >= limit)
            for ids, mean in zip(result.sequences_ids, result.scores, strict=True)
        ]

    @gpu_memory_errors()
    def align(self, heard: Encoded, tokens: Sequence[int]) -> tuple[list[float], list[float]]:
        """(the second at which each token starts, and the last ends; each token's probability)."""
        frames = max(len(heard.samples) // self._hop, 4)
        [found] = self._model.align(_view(heard.states), self._start(heard), [list(tokens)], frames)
        path = np.array(found.alignments)
        starts = path[np.searchsorted(path[:, 0], np.arange(len(tokens) + 1)), 1]
        return (starts * 2 * self._hop / self.rate).tolist(), found.text_token_probs


def _view(array: Any) -> Any:
    return ctranslate2.StorageView.from_array(array)
