"""The models and glossary that a weights file names, by paths relative to itself."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import Any

from lmspn.errors import LmspnError
from lmspn.files import PathLike
from lmspn.loading import named


@dataclass(frozen=True)
class Files:
    """Each field is the option of that name."""

    spn: Sequence[PathLike] = ()
    kn5: Sequence[PathLike] = ()
    old_lm: PathLike | None = None
    extra_lm: Mapping[str, PathLike] = field(default_factory=dict)
    boost: PathLike | None = None
    column: Sequence[str] = ()

    @classmethod
    def parse(cls, content: Any, folder: Path) -> "Files":
        """Paths come out absolute, so none can be taken for a hub's model, a URL or stdin."""

        def located(path: str) -> Path:
            if PureWindowsPath(path).anchor or not path or "\0" in path:
                raise ValueError
            return (folder / path).absolute()

        try:
            lists = (content.get(name, []) for name in ("spn", "kn5", "column"))
            if not all(isinstance(x, list) and all(map(str.strip, x)) for x in lists):
                raise ValueError
            return cls(**content)._mapped(located)
        except (AttributeError, TypeError, ValueError):
            raise LmspnError(
                "`files` must give paths relative to the weights file. Run lmspn-tune again."
            ) from None

    def content(self, folder: Path) -> dict[str, Any]:
        """Leaves out what a reader could not simply open: a hub's model, a pipe, another drive."""

        def relative(path: PathLike) -> str | None:
            if not (os.path.isfile(path) or (path == self.boost and os.path.isdir(path))):
                return None
            # Folders are resolved, as `..` follows links; a link to a file keeps its own name.
            real = Path(path).absolute().parent.resolve() / Path(path).name
            if real.anchor != folder.resolve().anchor or real.parts[1] in ("dev", "proc"):
                return None
            return Path(os.path.relpath(real, folder.resolve())).as_posix()

        return {name: value for name, value in vars(self._mapped(relative)).items() if value}

    @property
    def names(self) -> list[str]:
        """Each model's name and its file's, for a report that may be passed on."""
        paths = {**named("spn", self.spn), **named("kn5", self.kn5), **self.extra_lm}
        paths |= {"old_lm": self.old_lm} if self.old_lm else {}
        return [f"{name}: {Path(path).name}" for name, path in paths.items()]

    def overridden(self, flags: "Files") -> "Files":
        given = {name: value for name, value in vars(flags).items() if value}
        return replace(replace(self, **given), extra_lm={**self.extra_lm, **flags.extra_lm})

    def _mapped(self, function: Callable[[Any], Any]) -> "Files":
        return Files(
            list(filter(None, map(function, self.spn))),
            list(filter(None, map(function, self.kn5))),
            self.old_lm and function(self.old_lm),
            {name: new for name, path in self.extra_lm.items() if (new := function(path))},
            self.boost and function(self.boost),
            list(self.column),
        )
