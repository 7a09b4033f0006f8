"""Text as SQLite's full-text index should see it."""

import re

MOST_WORDS = 64  # of one query

_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")  # Thai, kana, Han, Hangul
_COMMON = """
a about after all also am an and any are as at be because been before but by can could d did do does doing don for from
get go had has have he her here him his how i if in into is it its just let like ll m make me more my need no not now of
ok on one only or our out please re s she should so some t than thanks that the their them then there these they this
those to up us use used uses using ve want was we were what when where which who why will with would yes you your
"""
_STOP_WORDS = frozenset(_COMMON.split())


def spaced(text: str) -> str:
    """Scripts that don't set their words apart are indexed by pairs of characters."""

    def pairs(run: re.Match[str]) -> str:
        return f" {' '.join(run[0][start : start + 2] for start in range(max(len(run[0]) - 1, 1)))} "

    return _UNSPACED.sub(pairs, text)


def any_word_of(text: str) -> str:
    """An FTS5 query in which nothing of `text` is syntax. It is empty where `text` has no telling word."""
    words = dict.fromkeys(re.findall(r"[\w\u0300-\u036f\u0900-\u0e7f]+", spaced(text).lower()))
    return " OR ".join([f'"{word}"' for word in words if word not in _STOP_WORDS][:MOST_WORDS])
