"""Writes each hypothesis with all its terms, as JSON Lines."""

import json

from rescoring.data.results import RescoredList, Widened


def format_jsonl(result: RescoredList, rows: list[int], pruned: bool) -> str:
    """One line for each hypothesis, best first."""
    terms = result.terms
    columns = {"total": result.totals, "acoustic": terms.acoustic, "lm": result.ranking.lm(terms)}
    columns |= {"first_lm": terms.first_lm, "old_lm": terms.old_lm, "new_lm": terms.new_lm}
    if result.tokens:
        columns |= {name: result.tokens.sums(s) for name, s in result.tokens.by_model.items()}
    columns |= terms.extra
    values = {name: column.tolist() for name, column in columns.items()}
    values |= {"n_words": terms.words.astype(int).tolist(), "n_oov": terms.oov.astype(int).tolist()}
    ranking, lines = result.ranking, []
    weights = {"lm_scale": ranking.lm_scale, "word_penalty": ranking.word_penalty}
    for rank, row in enumerate(rows, 1):
        entry = {
            "id": result.input.id,
            "rank": rank,
            "text": " ".join(result.input.hypotheses[row]),
        }
        entry |= {name: column[row] for name, column in values.items()} | weights
        if isinstance(result.input, Widened):
            entry["changes"] = [change._asdict() for change in result.input.changes_of(row)]
        lines.append(json.dumps(entry | ({"pruned": True} if pruned else {}), ensure_ascii=False))
    return "\n".join(lines) + "\n"
