"""The keys that users' JSON has, and how to look values up.

A string of names lists the places to try. `a.b` is b inside a, `a.0` its first item and `a.*`
each one. `resultEndTime` is also `result_end_time`, in any letter case.
"""

import math
import re
from collections.abc import Callable
from functools import cache
from typing import Any

Object = dict[str, Any]

ID = "id uttId utt utteranceId utterance key"
AUDIO = "audioFilepath audio file path"
NAME = f"{ID} {AUDIO}"
LIST = "hypotheses hyps nBest alternatives beams candidates texts"
RESULT = "predText recText prediction pred hypothesis hyp"  # beside one, `text` is the reference
NEUTRAL = "text transcript sentence"
TEXT = f"{RESULT} {NEUTRAL} lexical display words"
SPEAKER = "speaker speakerName speakerLabel speakerId speakerTag alternatives.0.speaker"
REFERENCE = "reference ref refText groundTruth truth target"

_CLOCK = re.compile(r"(?:PT)?(?:([\d.]+)[H:])??(?:([\d.]+)[M:])?(?:([\d.]+)S?)?")  # PT1M2S, 1:02


@cache
def keys(names: str) -> dict[str, tuple[str, ...]]:
    """Each name's spellings, with their steps."""
    both = (
        spelling for name in names.split() for spelling in (re.sub("(?=[A-Z])", "_", name), name)
    )
    return {name.lower(): tuple(name.lower().split(".")) for name in both}


@cache
def _heads(names: str) -> frozenset[str]:
    return frozenset(steps[0] for steps in keys(names).values())


def _at(value: Any, steps: tuple[str, ...]) -> list[Any]:
    for index, step in enumerate(steps):
        if step == "*" and isinstance(value, dict | list):
            items = value.values() if isinstance(value, dict) else value
            return [found for item in items for found in _at(item, steps[index + 1 :])]
        if isinstance(value, list) and step.isdecimal():
            value = value[int(step)] if int(step) < len(value) else None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return [] if value is None else [value]


def has(entry: Any, names: str) -> bool:
    return isinstance(entry, dict) and not _heads(names).isdisjoint(entry)


def get(entry: Any, names: str, kinds: Any = object) -> Any:
    """The first value of one of these types."""
    if isinstance(entry, dict) and not _heads(names).isdisjoint(entry):
        for name, steps in keys(names).items():
            if steps[0] in entry:
                for value in _at(entry, steps) if steps[1:] else (entry[name],):
                    if value is not None and isinstance(value, kinds):
                        return value
    return None


def objects(entry: Any, names: str) -> list[Object]:
    return [item if isinstance(item, dict) else {} for item in get(entry, names, list) or ()]


def where(names: str = "", **patterns: str) -> Callable[[Object], bool]:
    """A test for any of these names, or for a key whose value fits its pattern."""

    def fits(value: Any, pattern: str) -> Any:
        is_long = value and isinstance(value, dict | list)
        return value is not None and not is_long and re.fullmatch(pattern, str(value), re.I | re.S)

    every = " ".join([names, *patterns])
    return lambda entry: (
        has(entry, every)
        and (
            get(entry, names) is not None
            or any(fits(get(entry, key), p) for key, p in patterns.items())
        )
    )


def number(value: Any) -> float | None:
    try:
        return float(value) if math.isfinite(float(value)) else None
    except (TypeError, ValueError, OverflowError):
        return None


def seconds(value: Any, unit: float) -> float | None:
    """Of a count of units, a clock time, or protobuf's Duration."""
    if value is None:
        return None
    if isinstance(value, dict):
        return (number(value.get("seconds")) or 0) + (number(value.get("nanos")) or 0) / 1e9
    if (count := number(value)) is not None:
        return round(count * unit, 7)
    if isinstance(value, str) and value.endswith("s"):
        return number(value[:-1])
    clock = value and _CLOCK.fullmatch(str(value).upper())
    return sum(60**n * (number(clock[3 - n]) or 0) for n in range(3)) if clock else None
