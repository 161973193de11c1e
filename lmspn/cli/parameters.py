"""Kinds of option and argument that the commands share."""

import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


class Input(click.ParamType):
    """A name to read. `Command` refuses at once to write over it."""

    name = "file"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if ctx:
            ctx.meta.setdefault("inputs", []).extend(self.files(value))
        return value

    def files(self, value: str) -> list[str | Path]:
        return [value]


class _Model(Input):
    """As `[NAME=][hf:]PATH`. Another library reads a folder, so all its files count."""

    def files(self, value: str) -> list[str | Path]:
        path = re.sub(r"^([^=/]+=)?(hf:)?", "", value)
        return [value, path, *(Path(path).iterdir() if os.path.isdir(path) else ())]


INPUT, MODEL = Input(), _Model()


class Number(click.FloatRange):
    """A FloatRange that refuses NaN and infinity."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number

    def _describe_range(self) -> str:
        return "" if self.min is None and self.max is None else super()._describe_range()


@dataclass(frozen=True)
class Section:
    """A heading in --help. Headings stand in the order of their first options, `last` ones last."""

    title: str
    last: bool = False

    def option(self, *names: str, **settings: Any) -> Callable[[F], F]:
        return click.option(*names, cls=SectionOption, section=self, **settings)


class SectionOption(click.Option):
    def __init__(self, *arguments: Any, section: Section, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.section = section


def options(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


MODELS = Section("Models")

device_option = MODELS.option(
    "--device",
    default="auto",
    show_default=True,
    help="auto, cpu, or an accelerator of torch's, such as cuda, cuda:1 or mps.",
)
