import json
import logging
import re
from collections.abc import Iterator

import click

from lmspn.cli.common import INPUT, Command
from lmspn.cli.models import load_or_default, model_options
from lmspn.evaluation import Perplexity, ScoredText, score_text
from lmspn.files import is_pipe
from lmspn.mixture import Mixture
from lmspn.text.sentences import read_sentences

_HISTORY = {False: "history reset at each sentence", True: "history carried across sentences"}
_SHOWN_PRECISION = 0.01

log = logging.getLogger(__name__)


@click.command(cls=Command, example="lmspn-ppl valid.txt --spn model.pt --kn5 lm.bin")
@click.argument("text", type=INPUT)
@model_options
@click.option(
    "--per-word", is_flag=True, help="Print a table of each token's natural-log probabilities."
)
@click.option(
    "--carry-context",
    is_flag=True,
    help="Only keep a recurrent SPN's history across lines.  [default: measure both ways]",
)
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
    """Perplexity of each model, and of their mixture, on TEXT (one sentence a line).

    It is the number of equally likely words that a model seems to choose among; lower is better.
    """
    mixture = load_or_default(spn, kn5, spn_weight, device)
    ways = [carry_context and mixture.carries_history]
    if carry_context and not mixture.carries_history:
        log.warning("--carry-context changes nothing: these models have a fixed context")
    elif mixture.carries_history and not (carry_context or per_word):
        ways.append(True)
    kept = list(read_sentences(text)) if ways[1:] and (text == "-" or is_pipe(text)) else None
    results = {carried: Perplexity() for carried in ways}
    for carried, result in results.items():
        for scored in score_text(mixture, kept or read_sentences(text), carried):
            if per_word:
                click.echo("\n".join(_rows(scored, as_json, with_header=not result.tokens)))
            result.add(scored)
    if result.recased:
        log.info("%d tokens were scored in the model's letter case", result.recased)
    if 2 * result.oov > result.tokens:
        log.warning("over half of the tokens are unknown: is this the model's language?")
    shows_shares = len(spn) > 1 or len(kn5) > 1
    if as_json:
        click.echo(_as_json(results, mixture, shows_shares))
    for carried, result in results.items():
        if not as_json:
            (log.info if per_word else click.echo)(
                _as_table(result, mixture, shows_shares, carried)
            )
        _warn_of_a_poor_mixture(result, mixture, carried)


def _rows(scored: ScoredText, as_json: bool, with_header: bool) -> Iterator[str]:
    if with_header and not as_json:
        yield "\t".join(["word", *scored.logprobs])
    for token, *scores in zip(scored.tokens, *scored.logprobs.values(), strict=True):
        if as_json:
            row = dict(zip(scored.logprobs, scores, strict=True))
            yield json.dumps({"word": token, **row}, ensure_ascii=False)
        else:
            yield "\t".join([_as_cell(token), *(f"{x:.6f}" for x in scores)])


def _as_cell(word: str) -> str:
    """A spreadsheet would run a formula, and read on to a closing quote."""
    return f"'{word}" if re.match(r'[-=+@].|"', word) else word


def _shares(result: Perplexity, mixture: Mixture) -> dict[str, float]:
    return dict(zip(mixture.models, result.best_shares(), strict=True))


def _as_json(results: dict[bool, Perplexity], mixture: Mixture, shows_shares: bool) -> str:
    result, *carried = results.values()
    summary = {"tokens": result.tokens, "oov": result.oov, "perplexity": result.with_oov()}
    if result.oov:
        summary["perplexity_without_oov"] = result.without_oov()
    if carried:
        summary["perplexity_with_history_carried"] = carried[0].with_oov()
    return json.dumps(summary | ({"best_shares": _shares(result, mixture)} if shows_shares else {}))


def _as_table(result: Perplexity, mixture: Mixture, shows_shares: bool, carried: bool) -> str:
    lines = [f"{result.tokens} tokens with sentence ends, {result.oov} OOV; {_HISTORY[carried]}"]
    for name, value in result.with_oov().items():
        figure = f"{value:.2f}"
        if result.oov:
            known = result.tokens - result.oov
            rest = f"{result.without_oov()[name]:.2f} over the {known} tokens without OOV"
            # With no <unk>, a model's figure with unknown words means little.
            has_unknown = getattr(mixture.models.get(name), "has_unknown", True)
            figure = f"{figure} ({rest})" if has_unknown else f"{rest} ({figure} with them)"
        lines.append(f"{name}  perplexity {figure}")
    if shows_shares:
        shares = _shares(result, mixture).items()
        lines.append("best shares: " + " ".join(f"{name}={share:.3f}" for name, share in shares))
    return "\n".join(lines)


def _warn_of_a_poor_mixture(result: Perplexity, mixture: Mixture, carried: bool) -> None:
    """Judged without unknown words, which each model counts in its own way."""
    figures = result.without_oov() if result.oov < result.tokens else {}
    best = min(figures, key=figures.__getitem__, default="mix")
    if figures.get("mix", 0) > figures.get(best, 0) + _SHOWN_PRECISION:
        shares = " ".join(f"{name}={share:.2f}" for name, share in _shares(result, mixture).items())
        log.warning(
            f"with {_HISTORY[carried]}, the mixture is worse than {best} alone. Train the weaker "
            f"model further, or change --spn-weight: this text's best shares are {shares}"
        )
