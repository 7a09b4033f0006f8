from durations import parse_duration

for text, seconds in {"90s": 90, "1h30m": 5400, "2d 4h": 187200, "0s": 0, "1d1h1m1s": 90061}.items():
    assert parse_duration(text) == seconds, f"wrong for {text!r}"
for text in ("", "5", "h", "1m1h", "1h1h", "1.5h", "-1s", "3w", "1h and more"):
    try:
        parse_duration(text)
    except ValueError:
        continue
    raise AssertionError(f"{text!r} was accepted")
