"""Converts a Hugging Face Whisper for CTranslate2, once: later runs import no torch."""

import hashlib
import json
import logging
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import ctranslate2
import huggingface_hub

from lmspn.errors import LmspnError
from lmspn.pretrained import from_pretrained

SETTINGS, TOKENIZER = "lmspn.json", "tokenizer.json"

_VERSION = 1  # of what `_convert` writes
_MULTILINGUAL_TOKENS = 51865

log = logging.getLogger(__name__)


@contextmanager
def converted(name: str) -> Iterator[Path]:
    """The converted model's folder. It is kept in Hugging Face's cache, if that can be written."""
    kept = _place_for(name)
    if kept and kept.is_dir():
        yield kept
        return
    with tempfile.TemporaryDirectory(prefix=".", dir=kept and kept.parent) as draft:
        _convert(name, folder := Path(draft, "model"))
        if kept:
            for stale in set(kept.parent.glob("[!.]*")) - {kept}:
                shutil.rmtree(stale, ignore_errors=True)
            with suppress(OSError):  # another run was quicker
                folder = folder.rename(kept)
        yield folder


def _place_for(name: str) -> Path | None:
    """One for each model, and within it one for each state of the model's files."""
    try:
        if os.path.isdir(name):
            name = os.path.realpath(name)
            files = sorted(filter(Path.is_file, Path(name).iterdir()))
            state: object = [(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in files]
        else:
            state = huggingface_hub.hf_hub_download(name, "config.json")  # its path has the commit
        home = huggingface_hub.cached_assets_path("lmspn", "whisper", _digest(name))
    except Exception:  # loading will say what is wrong with the name
        return None
    stamp = _digest([state, _VERSION, ctranslate2.__version__])
    return home / stamp if (home / stamp).is_dir() or os.access(home, os.W_OK) else None


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def _convert(name: str, folder: Path) -> None:
    from transformers.models.whisper.tokenization_whisper import LANGUAGES, TO_LANGUAGE_CODE

    config = from_pretrained("AutoConfig", name)
    if config.model_type != "whisper":
        raise LmspnError(f"{name} is a {config.model_type} model. Give a Whisper model.")
    log.info("preparing %s, which is done once", name)
    processor = from_pretrained("WhisperProcessor", name)
    network = from_pretrained("WhisperForConditionalGeneration", name)
    ids, generation = processor.tokenizer.get_vocab(), network.generation_config
    languages = {}  # none for an English-only model, whose prompt names none
    if getattr(generation, "is_multilingual", config.vocab_size >= _MULTILINGUAL_TOKENS):
        languages = {code: ids[f"<|{code}|>"] for code in LANGUAGES if f"<|{code}|>" in ids}
    forced = {token for _, token in getattr(generation, "forced_decoder_ids", None) or ()}
    language = getattr(generation, "language", None) or next(
        (code for code, token in languages.items() if token in forced), None
    )
    end = ids["<|endoftext|>"]
    generation.lang_to_id, generation.begin_suppress_tokens = (
        languages,
        [end],
    )  # silence is told otherwise
    generation.suppress_tokens = sorted(
        {*(generation.suppress_tokens or ()), *range(end + 1, config.vocab_size)}
    )
    heads = (
        getattr(generation, "alignment_heads", None) or ()
    )  # a distilled model may list its teacher's
    fit = all(a < config.decoder_layers and b < config.decoder_attention_heads for a, b in heads)
    generation.alignment_heads = heads if heads and fit else None

    class Converter(ctranslate2.converters.TransformersConverter):  # type: ignore[name-defined]
        def load_model(self, *_: Any, **__: Any) -> Any:
            return network

        def load_tokenizer(self, *_: Any, **__: Any) -> Any:
            return processor.tokenizer

    Converter(name).convert(str(folder), quantization="int8")
    processor.tokenizer.backend_tokenizer.save(str(folder / TOKENIZER))
    features = processor.feature_extractor
    settings = {
        "languages": languages,
        "codes": TO_LANGUAGE_CODE,
        "language": language if isinstance(language, str) else None,
        "positions": config.max_target_positions,
        "rate": features.sampling_rate,
        "seconds": features.chunk_length,
        "hop": features.hop_length,
        "filters": features.mel_filters.tolist(),
    }
    (folder / SETTINGS).write_text(json.dumps(settings))
