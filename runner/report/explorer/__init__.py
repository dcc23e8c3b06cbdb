"""The part of the page where the replies behind a score are read."""

from urllib.parse import urlencode


def link(**filters: object) -> str:
    return "#explorer?" + urlencode(filters, errors="replace")
