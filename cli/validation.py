"""Typer loads pydantic to check every value, even an absent one. That would be a third of a launch."""

from typing import Any

from typer.core import TyperArgument, TyperOption, _TyperParameter


def skip_needless_validation() -> None:
    for kind in (TyperArgument, TyperOption):
        setattr(kind, "get_runtime_param", _Lenient)  # noqa: B010


class _Lenient:
    """Passes on what needs no check, an absent value or free text, and hands the rest back to Typer."""

    def coerce(self, value: Any, param: Any, ctx: Any) -> Any:
        described = param.type_descriptor
        info = described.parameter_info
        constrained = info.parser or info.pattern or info.min_length or info.max_length
        if value is None or (described.validation_annotation in (str, str | None) and not constrained):
            return value
        return _TyperParameter.get_runtime_param(param).coerce(value, param=param, ctx=ctx)
