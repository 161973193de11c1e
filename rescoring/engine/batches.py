"""Cuts a stream of utterances into batches, without keeping a live one waiting."""

from collections.abc import Callable, Iterable, Iterator
from queue import Empty, Queue
from threading import Thread

from rescoring.data.utterance import NBest, Utterance

_PATIENCE = 0.005  # seconds of silence on a pipe, after which what has come is answered
_READ_AHEAD = 64  # utterances


def batches(
    utterances: Iterable[Utterance], limit_of: Callable[[Utterance], int], waits: bool = False
) -> Iterator[list[Utterance]]:
    """Each holds lists or lattices, up to a size. Unless it `waits`, a pause in a pipe ends one."""
    batch: list[Utterance] = []
    size = 0
    for utterance in utterances if waits else _with_pauses(iter(utterances)):
        if batch and (not utterance or isinstance(utterance, NBest) != isinstance(batch[0], NBest)):
            yield batch
            batch, size = [], 0
        if utterance:
            batch.append(utterance)
            if (size := size + utterance.size) >= limit_of(utterance):
                yield batch
                batch, size = [], 0
    if batch:
        yield batch


def _with_pauses(utterances: Iterator[Utterance]) -> Iterator[Utterance | None]:
    """None marks a pause. From the first live utterance on, a thread does the reading."""
    for utterance in utterances:
        yield utterance
        if utterance.source.is_live:
            break
    else:
        return
    queue: Queue[Utterance | BaseException] = Queue(_READ_AHEAD)

    def read() -> None:
        try:
            while True:
                queue.put(next(utterances))
        except BaseException as error:  # StopIteration too
            queue.put(error)

    Thread(target=read, daemon=True).start()
    while True:
        try:
            item = queue.get(timeout=_PATIENCE)
        except Empty:
            yield None
            item = queue.get()
        if isinstance(item, BaseException):
            yield None
            if isinstance(item, StopIteration):
                return
            raise item
        yield item
