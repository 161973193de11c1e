"""One run at a time on an output."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lmspn.errors import LmspnError


@contextmanager
def locked(output: str) -> Iterator[None]:
    """Locks a hidden file beside the output. The system frees it however the process ends."""
    if "TORCHELASTIC_RUN_ID" in os.environ and os.environ.get("RANK") != "0":
        yield  # under torchrun, only the first process writes
        return
    import filelock  # slow to import, and a run to stdout needs no lock

    target = Path(output).resolve()
    lock = filelock.FileLock(target.with_name(f".{target.name}.lock"), blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise LmspnError(
            f"{output}: another run is writing this file. Wait, or give another name."
        ) from None
    except OSError:  # some cluster file systems have no locks
        pass
    try:
        yield
    finally:
        with suppress(OSError):  # Windows refuses this, and removes the file on release
            os.unlink(lock.lock_file)
        lock.release()
