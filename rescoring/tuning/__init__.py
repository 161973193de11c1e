"""Chooses weights on a dev set."""

from collections.abc import Mapping
from typing import Any

from lmspn.files import PathLike
from lmspn.lm import LanguageModel
from rescoring.engine.context import RecordingOf
from rescoring.engine.rescorer import Rescorer
from rescoring.engine.weights import Weights
from rescoring.evaluation.wer import References
from rescoring.formats.inputs import Utterances, utterances_of
from rescoring.tuning.dev_set import DevSet
from rescoring.tuning.tuner import tune_rescorer


def tune(
    model: LanguageModel | None,
    utterances: Utterances,
    references: PathLike | Mapping[str, str],
    weights: Weights | None = None,
    *,
    recording_of: RecordingOf | None = None,
    corrections: bool = False,
    cer: bool = False,
    case_sensitive: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """What lmspn-tune writes, for a Rescorer with the same `model` and `options`.

    `utterances` is what `read` gives, or each id's (text, total) pairs. `weights` are held fixed.
    `recording_of` carries context, as in `rescore_in_context`.
    """
    texts = References(references, cer, case_sensitive=case_sensitive)
    dev = DevSet(
        list(texts.matched(utterances_of(utterances))), texts, recording_of, bool(recording_of)
    )
    return tune_rescorer(
        dev, Rescorer(model, weights, **options), corrections=corrections
    ).content()
