"""Writes EXP/results.md, a table of every model that was trained, and EXP/training.png."""

import json
import re
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import click

import lmspn


class Row(NamedTuple):
    title: str
    runs: tuple[str, ...]  # the last is scored; their training times add up
    published: str = ""
    carried: bool = False


ROWS = [
    Row("Training-set frequency", ("frequency",), "528.4"),
    Row("KN5", ("kn5",), "141.2"),
    Row("Log-bilinear", ("lbl",), "144.5 / 115.2"),
    Row("Feed-forward", ("feedforward",), "140.2 / 116.7"),
    Row("Syntactic network", ("syntactic",), "131.3 / 110.0"),
    Row("RNN, history carried", ("rnn",), "124.7 / 105.7"),
    Row("LDA-augmented RNN, history carried", ("lda-rnn",), "113.7 / 98.3"),
    Row("SPN-3", ("spn3",), "104.2 / 82.0 *"),
    Row("SPN-4", ("spn4",), "107.6 / 82.4 *"),
    Row("SPN-4'", ("grown1", "grown2", "grown3", "grown4"), "100.0 / 80.6 *"),
    Row("SPN-3, degree 10", ("degree10",)),
    Row("Deep SPN", ("deep",)),
    Row("Recurrent SPN, history reset", ("recurrent",)),
    Row("Recurrent SPN, history carried", ("recurrent",), carried=True),
    Row("Trained for the mixture, history reset", ("recurrent", "model")),
    Row("Trained for the mixture, history carried", ("recurrent", "model"), carried=True),
]
_VALIDATION = re.compile(r"valid perplexity ([\d.]+), ([\d:]+) spent")


def learning_curve(exp: Path, runs: tuple[str, ...]) -> list[tuple[float, float]]:
    """(minutes, validation perplexity), from the training logs."""
    curve: list[tuple[float, float]] = []
    for log in filter(Path.exists, (exp / f"{run}.log" for run in runs)):
        before = curve[-1][0] if curve else 0.0
        for perplexity, clock in _VALIDATION.findall(log.read_text()):
            seconds = sum(int(part) * 60**i for i, part in enumerate(reversed(clock.split(":"))))
            curve.append((before + seconds / 60, float(perplexity)))
    return curve


def _scores(exp: Path, row: Row, kn5: lmspn.LanguageModel) -> str | None:
    name, test = row.runs[-1], exp / "test.txt"
    if name == "kn5":
        return f"{lmspn.perplexity(kn5, test)['lm']:.1f} |"
    if (exp / f"{name}.json").exists():
        scores = json.loads((exp / f"{name}.json").read_text())
    elif (exp / f"{name}.pt").exists():
        mixture = lmspn.Mixture({"model": lmspn.load(spn=exp / f"{name}.pt"), "kn5": kn5})
        scores = lmspn.perplexity(mixture, test, carry_context=row.carried)
    else:
        return None
    return f"{scores['model']:.1f} | {scores['mix']:.1f}"


def _plot(exp: Path, kn5_perplexity: float) -> None:
    from matplotlib import colormaps
    from matplotlib.figure import Figure

    figure = Figure((8, 5), layout="constrained")
    axes = figure.subplots()
    axes.set_prop_cycle(color=[colormaps["tab20"](index) for index in (*range(0, 20, 2), 1)])
    for runs, title in {row.runs: row.title.split(", history")[0] for row in ROWS}.items():
        if runs[-1] != "model" and (curve := learning_curve(exp, runs)):  # its log is the mixture's
            axes.plot(*zip(*curve, strict=True), ".-", label=title)
    axes.axhline(kn5_perplexity, color="grey", linestyle=":", label="KN5")
    axes.set(xscale="log", xlabel="minutes of training", ylabel="validation perplexity")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.legend(fontsize="small")
    figure.savefig(exp / "training.png", dpi=90)


@click.command()
@click.argument("exp", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(exp: Path) -> None:
    kn5 = lmspn.load(kn5=exp / "ptb.arpa").models["kn5"]
    lines = ["| Model | Alone | With KN5 | Minutes | Published |", "|---|---|---|---|---|"]
    for row in ROWS:
        if scores := _scores(exp, row, kn5):
            curve = learning_curve(exp, row.runs)
            minutes = f"{curve[-1][0]:.1f}" if curve else ""
            lines.append(f"| {row.title} | {scores} | {minutes} | {row.published} |")
    lines += ["", "\\* Measured on another text, so not comparable.", ""]
    (exp / "results.md").write_text("\n".join(lines))
    click.echo("\n".join(lines), nl=False)
    if find_spec("matplotlib"):
        _plot(exp, lmspn.perplexity(kn5, exp / "valid.txt")["lm"])


if __name__ == "__main__":
    main()
