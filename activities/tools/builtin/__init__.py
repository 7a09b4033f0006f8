"""One file a tool. A module with a `TOOL` is on offer."""

from pkgutil import iter_modules

NAMES = tuple(module.name for module in iter_modules(__path__))
