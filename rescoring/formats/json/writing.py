"""Writes each hypothesis with all its scores, as JSON Lines."""

import json
from collections.abc import Iterable

from rescoring.data.results import Rescored, RescoredLattice, Widened
from rescoring.data.utterance import Place, TimedWord
from rescoring.formats.chosen import chosen_timed, has_word_times, is_voted, speaker_of


def place_fields(place: Place) -> dict[str, object]:
    start, end = place.start, place.end
    fields = {
        "audio": place.audio,
        "offset": None if start is None else round(start, 3),
        "duration": None if end is None else round(end - (start or 0.0), 3),
        "recording": place.recording,
        "channel": place.channel,
        "speaker": place.speakers[0].name if len(place.speakers) == 1 else None,
    }
    return {key: value for key, value in fields.items() if value is not None}


def word_fields(
    words: Iterable[TimedWord], place: Place, with_times: bool = True
) -> list[dict[str, object]]:
    return [
        {"word": word.word}
        | ({"start": round(word.begin, 3), "end": round(word.end, 3)} if with_times else {})
        | ({} if word.confidence is None else {"confidence": round(word.confidence, 4)})
        | ({"speaker": speaker_of(word, place)} if len(place.speakers) > 1 else {})
        for word in words
    ]


def format_jsonl(result: Rescored, count: int | None, of_a_lattice: int) -> str:
    """One line for each of `count` hypotheses, best first. Only the best has `words`."""
    place = result.input.place
    is_timed = has_word_times(result.input) or len(place.speakers) > 1
    has_words = is_timed or is_voted(result)
    words = word_fields(chosen_timed(result), place, is_timed) if has_words else None
    shared = place_fields(place)
    if isinstance(result, RescoredLattice):
        shared |= {"pruned": True} if result.over_budget else {}
        result = result.as_list(count or (1 if is_voted(result) else of_a_lattice))
    scores = result.scores
    columns = {
        "total": result.totals,
        "acoustic": scores["acoustic"],
        "lm": result.weights.lm(scores),
    }
    columns |= {name: scores[name] for name in ("first_lm", "old_lm", "new_lm")}
    if result.tokens:
        columns |= {name: result.tokens.sums(s) for name, s in result.tokens.by_model.items()}
    columns |= scores.extra
    values = {name: column.tolist() for name, column in columns.items()}
    values |= {name: scores[name].astype(int).tolist() for name in ("n_words", "n_oov")}
    lines = []
    weights = {name: result.weights.flags()[name] for name in ("lm_scale", "word_penalty")}
    for rank, row in enumerate(result.order[:count], 1):
        entry = {
            "id": result.input.id,
            "rank": rank,
            "text": " ".join(result.input.hypotheses[row]),
        }
        entry |= {name: column[row] for name, column in values.items()} | weights
        if isinstance(result.input, Widened) or result.input.original:
            entry["changes"] = [change._asdict() for change in result.changes_of(row)]
        entry |= shared | ({"words": words} if rank == 1 and words is not None else {})
        lines.append(json.dumps(entry, ensure_ascii=False))
    return "\n".join(lines) + "\n"
