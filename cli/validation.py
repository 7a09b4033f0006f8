"""Typer loads pydantic to check every value, even an absent one. That would be a third of a launch."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from typer.core import TyperArgument, TyperOption, _TyperParameter


def skip_needless_validation() -> None:
    for kind in (TyperArgument, TyperOption):
        setattr(kind, "get_runtime_param", _Lenient)  # noqa: B010


class _Lenient:
    """Takes the values that are plainly right, and hands the rest back to Typer, which words the errors."""

    def coerce(self, value: Any, param: Any, ctx: Any) -> Any:
        described = param.type_descriptor
        if value is None:
            return None
        with suppress(ValueError, OSError):
            if described.is_variadic:
                return [_plain(each, described) for each in value]
            return _plain(value, described)
        return _TyperParameter.get_runtime_param(param).coerce(value, param=param, ctx=ctx)


def _plain(value: Any, described: Any) -> Any:
    kind, info = described.item_type, described.parameter_info
    if info.parser or info.pattern or info.min_length or info.max_length or info.max is not None:
        raise ValueError
    if kind is str or value in (described.choices or ()):
        return value
    if kind in (int, float) and (info.min is None or kind(value) >= info.min):
        return kind(value)
    if kind is Path and info.exists and not info.resolve_path:
        path = Path(value)
        if (info.dir_okay and path.is_dir()) or (info.file_okay and path.is_file()):
            return path
    raise ValueError
