"""Runs a Hugging Face CTC model on audio."""

import numpy as np
import torch

from lmspn.errors import LmspnError
from lmspn.neural.devices import choose_device
from lmspn.pretrained import from_pretrained
from rescoring.decoders.sound import Samples

_SHORTEST_SECONDS = 0.1  # more than any network's first window


class CtcNetwork:
    """`language` chooses the adapter of a model that has several, as MMS does."""

    def __init__(self, name: str, device: str, language: str | None) -> None:
        self._extractor = from_pretrained("AutoFeatureExtractor", name)
        tokenizer = from_pretrained("AutoTokenizer", name)
        options = {}
        if languages := getattr(tokenizer, "target_lang", None) and tokenizer.vocab:
            if language not in languages and len(languages) > 1:
                raise LmspnError(
                    f"{name} has an adapter for each language. Give one, such as --language "
                    f"{tokenizer.target_lang}."
                )
            if language in languages:
                tokenizer.set_target_lang(language)
                options = {"target_lang": language, "ignore_mismatched_sizes": True}
        self._device = choose_device(device)
        self._network = from_pretrained("AutoModelForCTC", name, **options).to(self._device).eval()
        config, names = self._network.config, {n: x for x, n in tokenizer.get_vocab().items()}
        if separator := getattr(tokenizer, "word_delimiter_token", None):
            names = {n: " " if label == str(separator) else label for n, label in names.items()}
        if config.pad_token_id is not None:  # the blank, in transformers' CTC loss
            names[config.pad_token_id] = ""
        self.labels = tuple(names.get(number, "") for number in range(config.vocab_size))
        self.rate: int = self._extractor.sampling_rate

    @torch.inference_mode()
    def logits(self, samples: Samples) -> tuple[np.ndarray, float]:
        """([frames, tokens], the seconds in a frame)."""
        padded = np.pad(samples, (0, max(round(_SHORTEST_SECONDS * self.rate) - len(samples), 0)))
        features = self._extractor(padded, sampling_rate=self.rate, return_tensors="pt")
        logits = self._network(**features.to(self._device)).logits[0].float().cpu().numpy()
        return logits, len(samples) / self.rate / len(logits)
