"""Typer loads pydantic to check every value, even an absent one. That would more than double a launch."""

from pathlib import Path
from typing import Any

from typer.core import TyperArgument, TyperOption


def skip_needless_validation() -> None:
    """Takes the values that are plainly right, and leaves the rest to Typer, which words the errors."""
    for kind in (TyperArgument, TyperOption):

        def process_value(self: Any, ctx: Any, value: Any, check: Any = kind.process_value) -> Any:
            try:
                taken = _plain(value, self.type_descriptor) if value is not None or self.required else None
            except ValueError, OSError:
                return check(self, ctx, value)
            return self.callback(ctx, self, taken) if self.callback else taken

        setattr(kind, "process_value", process_value)  # noqa: B010


def _plain(value: Any, declared: Any) -> Any:
    kind, info = declared.item_type, declared.parameter_info
    if declared.is_variadic and isinstance(value, list | tuple) and value:
        return [_plain(each, declared) for each in value]
    if not isinstance(value, str) or info.parser or info.pattern or info.max is not None:
        raise ValueError
    if kind is str or value in (declared.choices or ()):
        return value
    if kind in (int, float) and (info.min is None or kind(value) >= info.min):
        return kind(value)
    if kind is Path and ((info.dir_okay and Path(value).is_dir()) or (info.file_okay and Path(value).is_file())):
        return Path(value)
    raise ValueError
