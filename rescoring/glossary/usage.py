"""Which of a glossary's entries a run's transcripts hold."""

import logging

from lmspn.text.words import Words, keys_of_all
from rescoring.data.results import Rescored
from rescoring.glossary.boost import counter_of
from rescoring.glossary.entries import Glossaries, Glossary

_EXAMPLES = 3

log = logging.getLogger(__name__)


class Usage:
    def __init__(self, glossaries: Glossaries) -> None:
        self._glossaries = glossaries
        self._found: dict[Glossary, set[Words]] = {}
        self._without: list[str] = []  # ids

    def add(self, result: Rescored) -> None:
        if glossary := self._glossaries.of(result.id, result.input.place.recording):
            keys, found = keys_of_all(result.best()), self._found.setdefault(glossary, set())
            for words in (keys, [key.removesuffix("'s") for key in keys]):
                found.update(counter_of(glossary, None).matches(words))
        else:
            self._without.append(result.id)

    def report(self) -> None:
        glossaries = self._glossaries.by_id.values()
        unfound = [
            text
            for glossary in glossaries
            for keys, text in glossary.entries.items()
            if keys not in self._found.get(glossary, ())
        ]
        read = sum(len(glossary.entries) for glossary in glossaries)
        examples = ", ".join(unfound[:_EXAMPLES]) + (", ..." if unfound[_EXAMPLES:] else "")
        log.info(
            "glossary entries: %s read, %s used, %s never found%s",
            *(f"{count:,}" for count in (read, read - len(unfound), len(unfound))),
            f" ({examples})" if unfound else "",
        )
        if self._without:
            log.warning(
                "utterances with no glossary: %s, such as %s. Name each glossary after its "
                "recording or utterance, as ID.txt",
                f"{len(self._without):,}",
                self._without[0],
            )
