"""Scores whole texts with a causal Hugging Face model, computing shared prefixes once."""

import logging
import os
import threading
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import torch
from rapidfuzz.distance import Prefix

from lmspn.arrays import Floats
from lmspn.errors import LmspnError, gpu_memory_errors
from lmspn.neural.devices import choose_device
from lmspn.pretrained import from_pretrained
from rescoring.data.truecasing import Case, case_of

MAX_WINDOW = 2048  # tokens; a longer text is read in windows that overlap by half

_ROW = 256  # tokens that attend together; longer rows spend their time on masked pairs
_CPU_BATCH, _GPU_BATCH = 1024, 4096  # tokens
_CPU_LOGITS, _GPU_LOGITS = 1 << 19, 1 << 26  # at a time; on a CPU they stay in its cache
_STOPS = tuple(".?!\u2026\u3002\uff01\uff1f\u0964\u061f")
_CLOSERS = "\"')\u201d\u2019\u00bb\u300d"

Tokens = tuple[int, ...]

log = logging.getLogger(__name__)


def as_written(texts: Sequence[str]) -> tuple[list[str], bool]:
    """One list's texts with the capital and the full stop that it lacks, and whether it lacked a
    stop. All are treated alike, so that none gains by its form."""
    joined = "".join(texts)
    if case_of(" ".join(texts).split()) is not Case.MIXED:
        texts = [text.capitalize() for text in texts]
    if any(text.rstrip(_CLOSERS).endswith(_STOPS) for text in texts):
        return list(texts), False
    wide = 2 * sum(unicodedata.name(c, "").startswith(("CJK", "HIRA")) for c in joined[:50])
    return [text + ("\u3002" if wide > len(joined[:50]) else ".") for text in texts], True


class _Method(NamedTuple):
    shares: bool  # prefixes, through a tree-shaped mask
    own_head: bool  # the logits are one linear layer, which we apply in parts


@dataclass
class _Row:
    """A prefix tree in depth-first order."""

    tokens: list[int] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)
    paths: dict[Tokens, list[int]] = field(default_factory=dict)  # the node before each token


class CausalModel:
    """From a name on the hub, or a folder. It pickles as that name."""

    @gpu_memory_errors()
    def __init__(self, name: str, device: str = "auto") -> None:
        self._name = os.path.abspath(name) if os.path.isdir(name) else name
        self._asked_device = device
        self._device, self._lock = choose_device(device), threading.Lock()
        self._tokenizer, model = _load(name)
        self._model = model.to(self._device).eval()
        config, tokenizer = model.config.get_text_config(), self._tokenizer
        ends = [tokenizer.eos_token_id, tokenizer.sep_token_id, *self._encode(["\n"])[0]]
        self._end = next((token for token in ends if token is not None), 0)
        self._start = self._end if tokenizer.bos_token_id is None else tokenizer.bos_token_id
        self._window = min(
            _least(config, "max_position_embeddings", "max_seq_len"), tokenizer.model_max_length
        )
        # Our mask would override, or be cut by, a model's own local attention.
        local = _least(config, "sliding_window", "window_size", "attention_chunk_size")
        self._widest = min(self._window, local)
        self._method = self._fastest_exact_method(name)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._name, self._asked_device)

    @gpu_memory_errors()
    def __call__(self, lists: Sequence[Sequence[str]]) -> Floats:
        """ln P of every text of every list, in order, up to a full stop or the model's end mark."""
        written = [as_written(texts) for texts in lists]
        ends = [() if stopped else (self._end,) for texts, stopped in written for _ in texts]
        with self._lock:  # one batch in memory; and a tokenizer serves one thread at a time
            encoded = self._encode([text for texts, _ in written for text in texts])
            windows = [
                list(self._windows((self._start, *tokens, *end)))
                for tokens, end in zip(encoded, ends, strict=True)
            ]
            scores = self._logprobs(
                [part for of_text in windows for part, _ in of_text], self._method
            )
        sums = [sum(scores[part][known:].sum() for part, known in of_text) for of_text in windows]
        return np.array(sums, float)

    def _encode(self, texts: list[str]) -> list[list[int]]:
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        return self._tokenizer(texts, **options)["input_ids"] if texts else []

    def _windows(self, tokens: Tokens) -> Iterator[tuple[Tokens, int]]:
        """Parts that fit the model, each with how many of its scores an earlier part has given."""
        start, done = 0, 1
        while done < len(tokens):
            part = tokens[start : start + self._window + 1]
            yield part, done - start - 1
            start, done = start + max(self._window // 2, 1), start + len(part)

    def _fastest_exact_method(self, name: str) -> _Method:
        """Tries each on a small tree, as no setting says which ones an architecture allows."""
        words = (self._start, *self._encode(["It was the best of all the ships that sailed."])[0])
        words = words[: min(12, max(self._widest // 3, 3))]
        if len(words) < 3:
            raise LmspnError(f"{name} has no tokenizer. Save the tokenizer beside the model.")
        texts = [words, words[:2] + words[:1:-1], words[:1] + words[:0:-1], words[:2]]

        def scores(shares: bool, own_head: bool, texts: list[Tokens]) -> Floats:
            found = self._logprobs(texts, _Method(shares, own_head))
            return np.concatenate([found[text] for text in texts])

        plain = np.concatenate([scores(False, False, [text]) for text in texts])
        tolerance = 1e-3 * plain.std()
        if abs(plain[0] - plain[-1]) > tolerance:  # one word, with and without the words after it
            raise _not_causal(name, "it looks ahead")
        for shares, own_head in product((True, False), repeat=2):
            with suppress(Exception):  # each architecture refuses in its own way
                if np.abs(scores(shares, own_head, texts) - plain).max() <= tolerance:
                    break
        if not shares:
            log.debug("%s cannot share prefixes, so each hypothesis is scored whole", name)
        return _Method(shares, own_head)

    def _logprobs(self, texts: list[Tokens], method: _Method) -> dict[Tokens, Floats]:
        """For each text, ln P of each token after the first."""
        mean = sum(map(len, texts)) // max(len(texts), 1)
        width = min(max(_ROW, 6 * mean), self._widest) if method.shares else 0
        trees = list(_trees([text for text in texts if len(text) - 1 <= width], width))
        alone = sorted({text for text in texts if len(text) - 1 > width}, key=lambda t: (len(t), t))
        chains = [row for text in alone for row in _trees([text], len(text))]
        found: dict[Tokens, Floats] = {}
        with torch.inference_mode(), torch.autocast(self._device.type, enabled=False):
            for rows, masked in ((trees, True), (chains, False)):
                for batch in _batches(
                    rows, _CPU_BATCH if self._device.type == "cpu" else _GPU_BATCH
                ):
                    found |= self._run(batch, masked, method.own_head)
        return found

    def _run(self, rows: list[_Row], masked: bool, own_head: bool) -> dict[Tokens, Floats]:
        width = max(len(row.tokens) for row in rows)
        tokens, depths = np.zeros((2, len(rows), width), np.int64)
        last = np.tile(np.arange(width), (len(rows), 1))  # each node's last descendant
        texts, nodes = [], []
        for index, row in enumerate(rows):
            tokens[index, : len(row.tokens)] = row.tokens
            depths[index, : len(row.tokens)] = row.depths
            for text, path in row.paths.items():
                last[index, path] = path[-1]
                texts.append(text)
                nodes.append(index * width + np.array(path))
        inputs = {"input_ids": self._tensor(tokens), "use_cache": False}
        if masked:
            query, key = np.arange(width)[:, None], np.arange(width)
            sees = (key <= query) & (query <= last[:, None, None, :])
            mask = np.where(sees, np.float32(0), np.finfo(np.float32).min)
            inputs |= {"attention_mask": self._tensor(mask), "position_ids": self._tensor(depths)}
        targets = np.concatenate([text[1:] for text in texts])
        edges, edge = np.unique(np.concatenate(nodes) << 32 | targets, return_inverse=True)
        node, target = self._tensor(edges >> 32), self._tensor(edges & 0xFFFFFFFF)
        if own_head:
            hidden = self._model.base_model(**inputs)[0].flatten(0, 1)
            logprobs = self._head(hidden, node, target)
        else:
            logits = self._model(**inputs).logits.flatten(0, 1)
            totals = torch.cat([part.logsumexp(1) for part in logits.split(64)])
            logprobs = logits[node, target] - totals[node]
        flat = logprobs.cpu().numpy().astype(float)[edge]
        return dict(zip(texts, np.split(flat, np.cumsum(list(map(len, nodes)))[:-1]), strict=True))

    def _head(self, hidden: torch.Tensor, node: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        """ln P(target | node), without ever holding the logits of the whole vocabulary."""
        head = self._model.get_output_embeddings()
        used, node = node.unique(return_inverse=True)
        hidden, totals = hidden[used], []
        step = max((_CPU_LOGITS if hidden.is_cpu else _GPU_LOGITS) // len(hidden), 1)
        for start in range(0, len(head.weight), step):
            bias = None if head.bias is None else head.bias[start : start + step]
            logits = torch.nn.functional.linear(hidden, head.weight[start : start + step], bias)
            most = logits.amax(1, keepdim=True)
            totals.append(logits.sub_(most).exp_().sum(1).log_() + most[:, 0])
        chosen = (hidden[node] * head.weight[target]).sum(1)
        chosen += 0 if head.bias is None else head.bias[target]
        return chosen - torch.stack(totals).logsumexp(0)[node]

    def _tensor(self, array: np.ndarray[Any, Any]) -> torch.Tensor:
        return torch.from_numpy(array).to(self._device)


def _trees(texts: list[Tokens], width: int) -> Iterator[_Row]:
    """Rows of at most `width` nodes. A text's last token predicts nothing, so it needs no node."""
    row, path, previous = _Row(), list[int](), Tokens()
    for text in sorted(set(texts), key=lambda text: (text[:-1], text[-1])):
        read = text[:-1]
        shared = Prefix.similarity(previous, read)
        if len(row.tokens) + len(read) - shared > width:
            yield row
            row, shared = _Row(), 0
        path = [*path[:shared], *range(len(row.tokens), len(row.tokens) + len(read) - shared)]
        row.tokens += read[shared:]
        row.depths += range(shared, len(read))
        row.paths[text], previous = path, read
    if row.tokens:
        yield row


def _batches(rows: list[_Row], tokens: int) -> Iterator[list[_Row]]:
    """Rows of like length together, as the shorter ones are padded."""
    batch: list[_Row] = []
    for row in sorted(rows, key=lambda row: len(row.tokens)):
        if batch and (len(batch) + 1) * len(row.tokens) > tokens:
            yield batch
            batch = []
        batch.append(row)
    if batch:
        yield batch


def _least(config: Any, *names: str) -> int:
    sizes = (getattr(config, name, None) for name in names)
    return min([MAX_WINDOW, *(size for size in sizes if isinstance(size, int) and size > 0)])


def _not_causal(name: str, reason: str) -> LmspnError:
    return LmspnError(
        f"{name} is not a causal language model: {reason}. Give one like hf:openai-community/gpt2."
    )


def _load(name: str) -> tuple[Any, Any]:
    """(tokenizer, model)."""
    config = from_pretrained("AutoConfig", name)
    from transformers import MODEL_FOR_CAUSAL_LM_MAPPING

    if config.is_encoder_decoder or type(config) not in MODEL_FOR_CAUSAL_LM_MAPPING:
        raise _not_causal(name, f"its type is {config.model_type}")
    tokenizer = from_pretrained("AutoTokenizer", name)
    model, loading = from_pretrained("AutoModelForCausalLM", name, output_loading_info=True)
    if missing := sorted(loading["missing_keys"]):
        raise _not_causal(name, f"it has no weights for {missing[0]}")
    if len(tokenizer) > len(model.get_input_embeddings().weight):
        raise LmspnError(f"{name}: the tokenizer has more tokens than the model. Save its own.")
    return tokenizer, model
