import json
import logging
import re

import click

from lmspn.cli.common import INPUT, Command
from lmspn.cli.models import load_or_default, model_options
from lmspn.evaluation import Perplexity, score_text
from lmspn.text.sentences import read_sentences

log = logging.getLogger(__name__)


@click.command(cls=Command, example="lmspn-ppl valid.txt --spn model.pt --kn5 lm.bin")
@click.argument("text", type=INPUT)
@model_options
@click.option(
    "--per-word", is_flag=True, help="Print a table of each token's natural-log probabilities."
)
@click.option("--carry-context", is_flag=True, help="Keep a recurrent SPN's history across lines.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
def main(
    text: str,
    spn: tuple[str, ...],
    kn5: tuple[str, ...],
    spn_weight: float | None,
    device: str,
    per_word: bool,
    carry_context: bool,
    as_json: bool,
) -> None:
    """Perplexity of each model, and of their mixture, on TEXT (one sentence a line)."""
    mixture = load_or_default(spn, kn5, spn_weight, device)
    carried = carry_context and mixture.carries_history
    if carry_context and not carried:
        log.warning("--carry-context changes nothing: these models have a fixed context")
    result = Perplexity()
    for scored in score_text(mixture, read_sentences(text), carry_context):
        if per_word:
            lines = [] if result.tokens or as_json else ["\t".join(["word", *scored.logprobs])]
            for token, *scores in zip(scored.tokens, *scored.logprobs.values(), strict=True):
                if as_json:
                    row = dict(zip(scored.logprobs, scores, strict=True))
                    lines.append(json.dumps({"word": token, **row}, ensure_ascii=False))
                else:
                    lines.append("\t".join([_as_cell(token), *(f"{x:.6f}" for x in scores)]))
            click.echo("\n".join(lines))
        result.add(scored)
    if result.recased:
        log.info("%d tokens were scored in the model's letter case", result.recased)
    if 2 * result.oov > result.tokens:
        log.warning("over half of the tokens are unknown: is this the model's language?")
    several = len(spn) > 1 or len(kn5) > 1
    shares = dict(zip(mixture.models, result.best_shares(), strict=True)) if several else {}
    closed = {name for name, m in mixture.models.items() if not getattr(m, "has_unknown", True)}
    summary = _as_json(result, shares) if as_json else _as_table(result, shares, carried, closed)
    if per_word and not as_json:
        log.info("%s", summary)
    else:
        click.echo(summary)


def _as_cell(word: str) -> str:
    """A spreadsheet would run a formula, and read on to a closing quote."""
    return f"'{word}" if re.match(r'[-=+@].|"', word) else word


def _as_json(result: Perplexity, shares: dict[str, float]) -> str:
    summary = {"tokens": result.tokens, "oov": result.oov, "perplexity": result.with_oov()}
    if result.oov:
        summary["perplexity_without_oov"] = result.without_oov()
    return json.dumps(summary | ({"best_shares": shares} if shares else {}))


def _as_table(result: Perplexity, shares: dict[str, float], carried: bool, closed: set[str]) -> str:
    """The `closed` models have no <unk>, so their figure with unknown words means little."""
    history = "carried across sentences" if carried else "reset at each sentence"
    lines = [f"{result.tokens} tokens with sentence ends, {result.oov} OOV; history {history}"]
    for name, value in result.with_oov().items():
        figure = f"{value:.2f}"
        if result.oov:
            known = result.tokens - result.oov
            rest = f"{result.without_oov()[name]:.2f} over the {known} tokens without OOV"
            figure = f"{rest} ({figure} with them)" if name in closed else f"{figure} ({rest})"
        lines.append(f"{name}  perplexity {figure}")
    if shares:
        lines.append("best shares: " + " ".join(f"{n}={w:.3f}" for n, w in shares.items()))
    return "\n".join(lines)
