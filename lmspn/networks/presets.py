"""The table of networks, and how each is trained. Free of torch, so that `--help` can list it.

A new network is a module of this package that sets `NETWORK` to its class, and a row of `PRESETS`.
"""

from dataclasses import dataclass, field, replace
from typing import Any

_TUNED_WORDS = 1_000_000  # the length of text that the presets are written for
_MAX_SCALED_WORDS = 10_000_000  # a longer text takes the same rate and decay a step


@dataclass(frozen=True)
class Schedule:
    epochs: int
    learning_rate: float  # the peak; it falls linearly to 0
    batch_size: int  # tokens; smaller on a text too short to fill an epoch with such batches
    # Weight decay, as the epochs in which it alone shrinks a weight e-fold at the peak rate.
    decay_epochs: float = float("inf")
    # Dropout reaches its full rate after this many epochs: a first pass cannot overfit.
    noise_epochs: float = 1.0
    patience: int = 4  # validations in a row without a gain before training stops
    muon: bool = False  # trains the nn.Linear weights with Muon, and only the rest with AdamW
    # If set, the paper's optimiser replaces AdamW: plain SGD at a constant rate, with this penalty.
    sgd_l2: float | None = None
    table_rate: float = 1.0  # AdamW's rate, as a multiple of Muon's


@dataclass(frozen=True)
class Preset:
    architecture: str  # the network's module, and its name in a model file
    schedule: Schedule
    config: dict[str, Any] = field(default_factory=dict)
    sizes_itself: bool = False  # to the text and the time; see training/sizing.py
    for_mixture: bool = False  # the loss is that of its mixture with KN5; see training/partner.py

    def with_schedule(self, **fields: Any) -> "Preset":
        """Fields given as None stay as they are."""
        given = {name: value for name, value in fields.items() if value is not None}
        return replace(self, schedule=replace(self.schedule, **given))

    def for_text(self, words: int, learning_rate: float | None = None) -> "Preset":
        """Fitted to a text's length. A `learning_rate` that is given stays as it is.

        Muon's steps never shrink, so weights settle at a size of rate * sqrt(steps of decay).
        Longer epochs decay more slowly, and need a lower rate to keep that size.
        """
        rate, decay_epochs = self.schedule.learning_rate, self.schedule.decay_epochs
        if self.schedule.muon:
            rate *= min(_TUNED_WORDS / min(words, _MAX_SCALED_WORDS), 1) ** 0.5
            decay_epochs *= min(_MAX_SCALED_WORDS / words, 1)
        return self.with_schedule(learning_rate=learning_rate or rate, decay_epochs=decay_epochs)


# Section 4.2 of the paper. It ran for 40 hours, which --max-minutes can state.
PAPER_SGD = Preset(
    "paper", Schedule(1000, 0.1, 100, patience=2, sgd_l2=1e-5), {"log_weights": False}
)

PRESETS = {
    "paper": Preset("paper", Schedule(6, 0.05, 4096, decay_epochs=6, patience=2)),
    "quick": Preset(
        "deep",
        Schedule(4, 0.008, 2048, decay_epochs=1.5, noise_epochs=3),
        {
            "context": 3,
            "embedding": 96,
            "hidden": 192,
            "input_dropout": 0.15,
            "hidden_dropout": 0.1,
        },
    ),
    "deep": Preset("deep", Schedule(26, 0.006, 4096, decay_epochs=1.8, noise_epochs=4, muon=True)),
    "recurrent": Preset(
        "recurrent",
        Schedule(32, 0.007, 4096, decay_epochs=1.5, noise_epochs=5, patience=8, muon=True),
        {
            "context": 2,
            "hidden": 256,
            "blocks": 2,
            "input_dropout": 0.35,
            "hidden_dropout": 0.25,
            "word_dropout": 0.1,
        },
    ),
}
PRESETS["large"] = replace(PRESETS["recurrent"], sizes_itself=True)
