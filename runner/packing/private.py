"""How keys, private addresses and local paths look, in text that a user or a host wrote freely."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import PureWindowsPath
from urllib.parse import urlsplit

from providers.catalogue import CATALOGUE
from providers.headers import read_headers, secrets_in
from providers.types import SetupError

_PUBLISHED = {entry.base_url for entry in CATALOGUE.hosts.values() if (entry.base_url or "").startswith("https:")}
_INNER = r"\.(?:local|localdomain|localhost|internal|intranet|lan|corp|home|arpa|svc|cluster|ts\.net)"
_IPV4 = r"(?:\d{1,3}\.){3}\d{1,3}"
_PORT = r":(?!(?:19|2\d)\d\d\b)\d{4,5}\b(?!\.\d)"  # no year, nor a model's tag such as 2507
_ROOT = r"(?:file://|~[\w.-]*|\.\.?|\$\w+|%\w+%|[A-Za-z]:|\\)"
_WORD = r"[^\s/\\\"'<>|,;()]+"
_FOLDER = rf"{_WORD}(?: {_WORD}){{0,2}}(?<!:)[/\\]+"  # its name may have spaces

URL = re.compile(r"\b(?!file:)[a-z][a-z0-9+]{0,15}://[^\s\"'<>]*[^\s\"'<>.,;:)]", re.IGNORECASE)
HOST = re.compile(
    rf"(?<![\w./-])(?:{_IPV4}|localhost|[\w.-]+{_INNER}|\[[0-9a-f]*:[0-9a-f:]+\]|[a-z][\w.-]*(?={_PORT}))"
    r"(?::\d+)?(?:/[^\s\"'<>]*[\w/])?(?![\w-]|\.\w)",
    re.IGNORECASE,
)
PATH = re.compile(rf"(?<![\w/\\.<])(?:{_ROOT}[/\\]+(?:{_FOLDER})*|/(?:{_FOLDER})+){_WORD}(?<![.:])/?")
KEY = re.compile(
    r"\b(?:(?:sk|pk|rk|gsk|xai|hf|ghp|github_pat|org|proj)[-_](?=[\w-]*[\dA-Z])[\w-]{16,}|AIza[\w-]{30,}|AKIA[0-9A-Z]{16})"
    r"|\beyJ[\w-]{8,}\.[\w.-]+|(?<=Bearer )[\w.~+/=-]{12,}"
    r"|(?i:(?<=key=)|(?<=token=)|(?<=secret=)|(?<=password=))[^\s&\"']{8,}"
)
SECRET_FIELD = re.compile(
    r"(?:^|api|access|auth|bearer|hf|session|subscription)[-_]?(?:key|token)$"
    r"|secret|password|authorization|credential|cookie|connection_string|headers?$",
    re.IGNORECASE,
)
_STARTS_AT_A_ROOT = re.compile(rf"{_ROOT}?[/\\]")


def is_published(address: str) -> bool:
    """Whether it is the one that a built-in provider gives everybody."""
    return address in _PUBLISHED


def host_of(address: str) -> str:
    try:
        return urlsplit(address).hostname or ""
    except ValueError:
        return ""


def looks_private(url: str) -> bool:
    host = host_of(url)
    return "." not in host or "@" in url or bool(re.fullmatch(rf"{_IPV4}|.*{_INNER}", host))


def is_rooted(name: str) -> bool:
    """Whether it can only be a path, as `meta-llama/Llama-3` need not be."""
    return bool(_STARTS_AT_A_ROOT.match(name))


def file_name(path: str) -> str:
    """Whichever system wrote the path."""
    return PureWindowsPath(path).name or "file"


def header_values(environ: Mapping[str, str]) -> list[str]:
    values = []
    for variable, text in environ.items():
        with suppress(SetupError):  # it may be another program's
            values += secrets_in(read_headers(variable, text)) if variable.endswith("_HEADERS") else []
    return values
