import re

UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


def parse_duration(text):
    found = re.fullmatch(" *".join(f"(?:([0-9]+){unit})?" for unit in UNITS), text)
    if not found or not any(found.groups()):
        raise ValueError(text)
    return sum(int(number or 0) * size for number, size in zip(found.groups(), UNITS.values(), strict=True))
