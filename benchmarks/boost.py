"""How many listed names --boost recovers, and what a list of unspoken names costs."""

import random
from collections import Counter

import click

import lmspn
import rescoring
from benchmarks.common import heading, row
from rescoring.evaluation.wer import References

_UNSPOKEN = 5000


@click.command()
@click.argument("lists")
@click.argument("ref")
@click.option("--kn5", required=True, help="A model of lower-case text.")
@click.option("--weights", help="From lmspn-tune, with that model alone.")
def main(lists: str, ref: str, kn5: str, weights: str | None) -> None:
    """The names are the references' words that the model lacks. The unspoken ones are
    its own words, drawn from those that no reference has."""
    model, references, utterances = lmspn.load(kn5=kn5), References(ref), [*rescoring.read(lists)]
    said = {u.id: Counter(map(str.lower, references.words(u.id, []))) for u in utterances}
    spoken = set().union(*said.values())
    names = sorted(word for word in spoken if not model.knows(word))
    unspoken = random.Random(0).sample(sorted(model.words() - spoken), _UNSPOKEN)
    wanted = {
        id: Counter({n: words[n] for n in words.keys() & names}) for id, words in said.items()
    }
    heading("List", "Nats", f"Right, of {sum(map(Counter.total, wanted.values()))} uses", "WER")
    base = rescoring.Rescorer(model, weights).weights
    ranking = base.for_source(utterances[0].source)
    for title, boost, nats in [
        ("none", names, 0),
        *((f"{len(names)} spoken names", names, nats) for nats in (3, 6)),
        *((f"{_UNSPOKEN:,} unspoken words", unspoken, nats) for nats in (3, 6)),
    ]:
        own = base.with_weights({"boost": nats * ranking.unit / ranking.lm_scale})
        results = rescoring.Rescorer(model, own, boost=boost).rescore(utterances)
        chosen = {result.id: result.best() for result in results}
        right = sum((wanted[id] & Counter(map(str.lower, w))).total() for id, w in chosen.items())
        row(title, str(nats), str(right), f"{references.score(chosen).rate:.2f}")


if __name__ == "__main__":
    main()
