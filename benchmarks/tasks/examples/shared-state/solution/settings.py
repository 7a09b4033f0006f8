from copy import deepcopy

DEFAULTS = {"retries": 3, "server": {"host": "localhost", "port": 80}}


def merge(base, overrides):
    for key, value in overrides.items():
        base[key] = merge(base.get(key, {}), value) if isinstance(value, dict) else value
    return base


def load(overrides):
    return merge(deepcopy(DEFAULTS), overrides)
