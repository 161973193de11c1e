"""Works on a stream in two threads, so that one searches while the other's SPN multiplies."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from lmspn.mixture import Mixture

T = TypeVar("T")
R = TypeVar("R")

_THREADS = 2


def gains_from_threads(mixture: Mixture) -> bool:
    """torch lets other threads run; KenLM does not, and a user's model may not be thread-safe."""
    modules = [type(model).__module__ for model in mixture.models.values()]
    return (
        all(module.startswith("lmspn.") for module in modules)
        and any(module.startswith("lmspn.neural") for module in modules)
        and sys.modules["torch"].get_num_threads() >= _THREADS
    )


def map_ahead(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """As `map`, in order and in bounded memory. The threads divide torch's own among them."""
    torch = sys.modules["torch"]
    torch_threads = torch.get_num_threads()
    pool = ThreadPoolExecutor(_THREADS, "", torch.set_num_threads, (torch_threads // _THREADS,))
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * _THREADS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(torch_threads)  # for threads that start later
