"""One run at a time on an output."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lmspn.errors import LmspnError

if sys.platform != "win32":
    import fcntl


@contextmanager
def locked(output: str) -> Iterator[None]:
    """Locks a hidden file beside the output. The system frees it however the process ends."""
    follows = "TORCHELASTIC_RUN_ID" in os.environ and os.environ.get("RANK") != "0"
    if follows or sys.platform == "win32":  # under torchrun, only the first process writes
        yield
        return
    target = Path(output).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    path = target.with_name(f".{target.name}.lock")
    while True:
        with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o666)) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise LmspnError(
                    f"{output}: another run is writing this file. Wait, or give another name."
                ) from None
            except OSError:  # some cluster file systems have no locks
                pass
            if not os.fstat(file.fileno()).st_nlink:  # the last holder has just removed it
                continue
            try:
                yield
            finally:
                path.unlink(missing_ok=True)
            return
