"""Reads a CTC model's labels, in the order of its columns."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lmspn.errors import LmspnError
from lmspn.files import PathLike, read_bytes

DEFAULT_NAMES = ("vocab.json", "tokens.txt")

_MAX_BYTES = 1 << 26
_NUMBERED = re.compile(r"(.*?)[ \t]+(-?\d+(?:\.\d+)?(?:e-\d+)?)\s*")


def labels_beside(path: Path) -> Path:
    for name in DEFAULT_NAMES:
        if (file := path.with_name(name)).is_file():
            return file
    raise LmspnError(f"{path}: no {' or '.join(DEFAULT_NAMES)} is beside it. Give --tokens FILE.")


def read_labels(path: PathLike, language: str | None = None) -> tuple[str, ...]:
    content = read_bytes(path, _MAX_BYTES)
    try:
        if re.match(
            rb"\n.\n.*?\x15", content[:80], re.DOTALL
        ):  # a piece and its score, in protobuf
            return _pieces(content)
        if re.match(rb'(\xef\xbb\xbf)?\s*[{[]\s*"', content):
            return _of_json(json.loads(content), Path(path), language)
        return _of_lines(re.split("\r\n?|\n", content.decode("utf-8-sig")))
    except (ValueError, RuntimeError, KeyError, TypeError, IndexError) as error:
        raise LmspnError(f"{path}: these are no labels: {str(error).rstrip('.')}.") from None


def _pieces(content: bytes) -> tuple[str, ...]:
    from sentencepiece import SentencePieceProcessor

    model = SentencePieceProcessor(model_proto=content)
    return tuple(map(model.id_to_piece, range(model.get_piece_size())))


def _of_json(content: Any, path: Path, language: str | None) -> tuple[str, ...]:
    if isinstance(content, list):
        return _in_order(dict(enumerate(content)))
    if isinstance(content.get("labels"), list):  # pyctcdecode's alphabet.json
        return _of_json(content["labels"], path, language)
    if isinstance(content.get("model"), dict):  # tokenizer.json
        vocabulary = content["model"]["vocab"]
        if isinstance(vocabulary, list):
            vocabulary = {piece: number for number, (piece, _) in enumerate(vocabulary)}
        content = vocabulary | {x["content"]: x["id"] for x in content.get("added_tokens", ())}
    elif all(isinstance(inner, dict) for inner in content.values()):  # MMS has one a language
        content = content[_own_language(content, language)]
    elif (added := path.with_name("added_tokens.json")).is_file():
        content = content | json.loads(added.read_bytes())
    return _in_order({number: label for label, number in content.items()})


def _own_language(content: Mapping[str, Any], language: str | None) -> str:
    if len(content) > 1 and language not in content:
        raise ValueError(f"it has several languages. Give one, such as --language {min(content)}")
    return language if language and language in content else min(content)


def _of_lines(lines: list[str]) -> tuple[str, ...]:
    while lines and not lines[-1]:
        lines.pop()
    if not lines:
        raise ValueError("it is empty")
    if len(lines) == 1:  # an alphabet, as handwriting models have
        return tuple(lines[0])
    rows = [_NUMBERED.fullmatch(line) for line in lines if line.strip()]
    pairs = [(row[1] or " ", row[2]) for row in rows if row]
    if not pairs or len(pairs) < len(rows):
        # Where a blank is named, an empty line is not it.
        has_blank = any(re.fullmatch(r"(?i)\W(pad|blank|blk)\W", line.strip()) for line in lines)
        return tuple(line.strip() or line for line in lines if line or not has_blank)
    if any(number.startswith("-") for _, number in pairs):  # sentencepiece's scores
        return tuple(label for label, _ in pairs)
    by_number = {int(number): label for label, number in pairs}
    if len(by_number) < len(pairs):
        raise ValueError("two have one number")
    return _in_order({0: ""} | by_number)  # toolkits that count from 1 keep 0 for the blank


def _in_order(by_number: Mapping[int, Any]) -> tuple[str, ...]:
    if missing := set(range(len(by_number))) - by_number.keys():
        raise ValueError(f"none has the number {min(missing)}")
    if not all(isinstance(label, str) for label in by_number.values()):
        raise ValueError("each must be a string")
    return tuple(by_number[number] for number in range(len(by_number)))
