"""What stands in a package for each key, private address and local path.

One thing gets one stand-in wherever it occurs, and two never share one, so the tables stay as they are.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import count
from pathlib import PurePath
from typing import Any

from providers.faults import HIDDEN_KEY, is_unmistakable
from providers.headers import is_token
from runner.log.manifest import WITHHELD_DOMAIN
from runner.packing import private

_BODIES = ("extra_body", "asked", "sent", "body")
_FREE_FIELDS = {*_BODIES, "description", "ineffective", "translated_by", "batch_id", "file_id", "status"}
# With their types, since a spec's `instruments` are a list of files, and a wording's a table of items.
_SHOWN_TO_MODELS = {"instruments": dict, "frames": dict, "cases": list, "judged": dict}
_FILE_FIELDS = ("instruments", "wording", "reference")
_MODEL_FIELDS = ("model", "name", "batch_model")


class Withholder:
    """`manifests` are plain JSON, the newest first. They are searched by field name, so any format will do."""

    def __init__(self, manifests: Iterable[Any], secrets: Iterable[str]) -> None:
        self._secrets = set(secrets)
        self._addresses: dict[str, str] = {}
        self._paths: dict[str, str] = {}
        self._hosts: set[str] = set()
        self._names: dict[str, str] = {}  # replaced wherever they stand whole, and not just in free text
        objects = [found for manifest in manifests for found in _objects(manifest)]
        for found in objects:
            self._learn_addresses_and_secrets(found)
        self._known_secret = _any_of(filter(is_unmistakable, self._secrets), "", "")
        self._known_host = _any_of(self._hosts, r"(?<![\w.-])", r"(?::\d+)?(?:/[^\s\"'<>]*[\w/])?(?![\w-])", re.I)
        self._learn_files([file for found in objects for file in _files_in(found)])
        self._learn_models([found for found in objects if {"provider", "model"} <= found.keys()])
        self._known_name = _any_of(self._names, r"(?<![\w/\\.-])", r"(?![\w/\\-]|\.\w)")
        self.name = cache(self._name)
        self.free_text = cache(lambda text: self._by_looks(self.name(text)))
        self.served_model = cache(self._served_model)

    @property
    def telltales(self) -> dict[str, str]:
        """What has been withheld, as far as no text would hold it by chance, each as a message may name it."""
        places = [*(host for host in self._hosts if "." in host), *filter(private.is_rooted, self._names)]
        return {place: place for place in places} | dict.fromkeys(filter(is_token, self._secrets), "A secret")

    def value(self, value: Any, *, is_free: bool = False) -> Any:
        if isinstance(value, str):
            return self.free_text(value) if is_free else self.name(value)
        if isinstance(value, list):
            return [self.value(inner, is_free=is_free) for inner in value]
        if isinstance(value, dict):
            return {self.value(key, is_free=is_free): self._field(key, value[key], is_free) for key in value}
        return value

    def _field(self, key: str, value: Any, is_free: bool) -> Any:
        if key == "messages" or (not is_free and type(value) is _SHOWN_TO_MODELS.get(key)):
            return value
        if key == "model":
            return self.value(value)
        if is_free and private.SECRET_FIELD.search(key) and any(_strings(value)):
            return HIDDEN_KEY
        if key in _BODIES:
            value = self._without_urls(value)
        return self.value(value, is_free=is_free or key in _FREE_FIELDS)

    def _without_urls(self, value: Any) -> Any:
        """Any address in a request's settings is of a service that the user runs or rents."""
        if isinstance(value, str):
            return private.URL.sub(lambda found: self._address(found[0]), self.name(value))
        if isinstance(value, list):
            return list(map(self._without_urls, value))
        if isinstance(value, dict):
            return {key: inner if key == "messages" else self._without_urls(inner) for key, inner in value.items()}
        return value

    def _learn_addresses_and_secrets(self, found: dict[str, Any]) -> None:
        for key, value in found.items():
            if key in ("endpoint", "base_url") and isinstance(value, str) and "://" in value:
                if (stand_in := self._address(value.rstrip("/"))) != value.rstrip("/"):
                    self._names[value] = stand_in
                    self._hosts.add(private.host_of(value))
            elif key in _BODIES:
                fields = (field for inner in _objects(value) for field in inner.items())
                self._secrets.update(
                    text for name, held in fields if private.SECRET_FIELD.search(name) for text in _strings(held)
                )

    def _learn_files(self, files: list[str]) -> None:
        taken = {file for file in files if file == private.file_name(file)}
        for file in files:
            if file not in taken:
                self._shorten(file, taken)

    def _learn_models(self, models: list[dict[str, Any]]) -> None:
        named = [(model, model[key]) for model in models for key in _MODEL_FIELDS if isinstance(model.get(key), str)]
        taken = {name for _, name in named}
        for model, name in named:
            is_own_file = model["provider"] == "local" and name.lower().endswith(".gguf")
            if private.is_rooted(name) or (is_own_file and name != private.file_name(name)):
                self._shorten(name, taken)
            elif private.URL.search(name) or self._holds_something_known(name):
                self._names[name] = self._by_looks(private.URL.sub(lambda found: self._address(found[0]), name))

    def _holds_something_known(self, name: str) -> bool:
        """A model's name may look like an address, as `llama:2507` does, or be that of its host."""
        return any(text in name for text in self.telltales)

    def _shorten(self, path: str, taken: set[str]) -> None:
        if path not in self._names:
            name = PurePath(private.file_name(path))
            choices = (name.name if number == 1 else f"{name.stem}-{number}{name.suffix}" for number in count(1))
            self._names[path] = next(choice for choice in choices if choice not in taken)
            taken.add(self._names[path])

    def _name(self, text: str) -> str:
        return self._known_name.sub(lambda found: self._names[found[0]], text)

    def _served_model(self, text: str) -> str:
        """A server often reports the path that it loaded."""
        if text not in self._names and private.is_rooted(text):
            return f"{self._path(text)} {private.file_name(text)}"
        name = self.name(text)
        return self._by_looks(name) if private.URL.search(name) or self._holds_something_known(name) else name

    def _by_looks(self, text: str) -> str:
        text = private.KEY.sub(HIDDEN_KEY, self._known_secret.sub(HIDDEN_KEY, text))
        text = private.URL.sub(lambda found: self._url(found[0]), text)
        for pattern in (self._known_host, private.HOST):
            text = pattern.sub(lambda found: self._address(found[0]), text)
        return private.PATH.sub(lambda found: self._path(found[0]), text)

    def _url(self, url: str) -> str:
        return self._address(url) if private.looks_private(url) or private.host_of(url) in self._hosts else url

    def _address(self, address: str) -> str:
        if private.is_published(address) or private.host_of(address).endswith(WITHHELD_DOMAIN):
            return address
        return self._addresses.setdefault(address, f"https://host-{len(self._addresses) + 1}{WITHHELD_DOMAIN}")

    def _path(self, path: str) -> str:
        return self._paths.setdefault(path, f"[path {len(self._paths) + 1}]")


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        for key, inner in value.items():
            if key not in ("survey", "builtin", "cells"):
                yield from _objects(inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _objects(inner)


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)


def _files_in(found: dict[str, Any]) -> Iterator[str]:
    for value in (*(found.get(key) for key in _FILE_FIELDS), [found.get("population")]):
        if isinstance(value, list):
            yield from (file for file in value if isinstance(file, str))


def _any_of(texts: Iterable[str], before: str, after: str, flags: int = 0) -> re.Pattern[str]:
    longest_first = "|".join(map(re.escape, sorted(filter(None, texts), key=len, reverse=True)))
    return re.compile(f"{before}(?:{longest_first or '(?!)'}){after}", flags)
