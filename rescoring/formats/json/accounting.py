"""Checks that the speech in a service's response comes out, whatever its layout has become."""

import re
from collections.abc import Iterator
from typing import Any

from lmspn.errors import LmspnError
from lmspn.text.words import keys_of_all
from rescoring.formats.json.keys import NAME, NEUTRAL, RESULT, TEXT, Object, get, has, keys
from rescoring.formats.json.scores import words_of

_SPEECH = keys(f"{NEUTRAL} lexical display displayText body")
# Text about the speech, and single words, which repeat the speech and are many.
_NO_SPEECH = re.compile(
    "summar|translat|sentiment|topic|intent|chapter|highlight|entit|redact|prompt|config|meta|error"
    "|request|words|items|tokens|elements|ref"
)
_SURE_WORDS = 3  # fewer may all be spelt otherwise, as numbers are


def refuse_lost_speech(response: Object, hypotheses: list[Object]) -> None:
    texts = (get(one, names, str | list) for one in hypotheses for names in (TEXT, "display"))
    read = {key for text in texts if text for key in keys_of_all(words_of(text))}
    for path, text in _texts(response, ""):
        if "." not in path and has(response, f"{NAME} {RESULT}"):  # the user's reference, perhaps
            continue
        words = [
            word for word in keys_of_all(text.split()) if not (read and re.search(r"\d", word))
        ]
        is_telling = len(words) >= (_SURE_WORDS if read else 1)
        if is_telling and 2 * sum(map(read.__contains__, words)) < len(words):
            raise LmspnError(
                f"the speech under `{path}` ({text.strip()[:40]!r}) would be lost, as no "
                "segment holds it. Save it as `id` and `text`."
            )


def _texts(value: Any, path: str) -> Iterator[tuple[str, str]]:
    pairs = value.items() if isinstance(value, dict) else enumerate(value)
    for key, inner in pairs:
        if isinstance(inner, str) and key in _SPEECH:
            yield f"{path}{key}", inner
        elif isinstance(inner, dict | list) and not _NO_SPEECH.search(str(key)):
            yield from _texts(inner, f"{path}{key}.")
