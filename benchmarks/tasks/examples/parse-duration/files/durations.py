def parse_duration(text):
    """The seconds in a text such as "90s", "1h30m" or "2d 4h".

    The units are d, h, m and s, each at most once and in that order, after a whole number. Spaces may stand between
    the parts. Anything else, an empty text included, raises ValueError.
    """
    raise NotImplementedError
