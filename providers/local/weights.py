"""From a local model's name to a GGUF file and the digest that identifies it."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from providers.local import cache
from providers.local.extra import require
from providers.local.hub import Repository, parts
from providers.types import SetupError


class Weights(msgspec.Struct, frozen=True):
    path: Path
    digest: str


class _Fetched(msgspec.Struct):
    """What a Hub name came to. It stays so when the repository moves on, so that a resumed run keeps its job ids."""

    path: str
    digest: str
    size: int


def cached_weights(model: str, base: Path) -> Weights | None:
    """The weights, or None if they have yet to be downloaded. Uses no network."""
    with _explained(model):
        file = _own_file(model, base)
        return _gguf_weights(file) if file else _recall(model)


def find_weights(model: str, base: Path, notify: Callable[[str], None]) -> Weights:
    """The weights, downloaded and converted first if need be. `notify` hears of each slow step."""
    if weights := cached_weights(model, base):
        return weights
    from filelock import FileLock

    record = cache.entry("models", model)
    with _explained(model):
        record.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(record.with_suffix(".lock")):
            if weights := _recall(model):  # another process was at it
                return weights
            weights = _fetch(model, notify)
            fetched = _Fetched(str(weights.path), weights.digest, _size(weights.path))
            cache.store(record, msgspec.json.encode(fetched))
            return weights


@contextmanager
def _explained(model: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SetupError(
            f"Cannot prepare the local model {model}: {error}. "
            "Models are cached under XDG_CACHE_HOME (by default ~/.cache), which must be writable."
        ) from error


def _own_file(model: str, base: Path) -> Path | None:
    path = (base / os.path.expanduser(model)).absolute()  # noqa: PTH111 (Path.expanduser raises for an unknown user)
    if path.is_file():
        return path
    # `models/big/x.gguf` could be a Hub name too, but not when that folder is here.
    could_be_on_hub = model.count("/") >= 2 and model[0] not in "./~" and not path.parent.is_dir()
    if model.lower().endswith(".gguf") and not could_be_on_hub:
        raise SetupError(f"The local model's file {path} does not exist. A path is relative to the spec's folder.")
    return None


def _files(path: Path) -> list[Path]:
    return [path.with_name(name) for name in parts(path.name)]


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in _files(path))


def _gguf_weights(path: Path) -> Weights:
    files = _files(path)
    for file in files:
        if not file.is_file():
            raise SetupError(f"{file} is missing. A split model needs all its parts in one folder.")
        with file.open("rb") as opened:
            if opened.read(4) != b"GGUF":
                raise SetupError(f"{file} is not a GGUF file. If it was meant to be, delete it and download it again.")
    digests = [cache.file_digest(file) for file in files]
    return Weights(files[0], digests[0] if len(files) == 1 else _combined(digests))


def _combined(digests: list[str]) -> str:
    return hashlib.sha256(" ".join(digests).encode()).hexdigest()


def _recall(model: str) -> Weights | None:
    try:
        fetched = msgspec.json.decode(cache.entry("models", model).read_bytes(), type=_Fetched)
        path = Path(fetched.path)
        return Weights(path, fetched.digest) if _size(path) == fetched.size else None
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def _fetch(model: str, notify: Callable[[str], None]) -> Weights:
    repository = Repository(model)
    chosen = repository.chosen_gguf()
    if chosen is None:
        return _converted(repository, notify)
    notify(f"Downloading {repository.name}/{chosen} (once)")
    files = [repository.download(name) for name in parts(chosen)]
    return _gguf_weights(files[0])


def _converted(repository: Repository, notify: Callable[[str], None]) -> Weights:
    from providers.local.convert import RECIPE, SETTINGS, TENSORS, convert, is_convertible

    require("gguf")
    sources = []
    if {*SETTINGS, TENSORS} <= set(repository.files):
        sources = [repository.download(name) for name in SETTINGS]
    if not sources or not is_convertible(sources[0].parent):
        raise SetupError(
            f"{repository.name} has no GGUF file, and only the SmolLM2 Instruct models can be converted. "
            "Set the model to a GGUF repository of it (their names usually end in -GGUF), or serve it with Ollama."
        )
    notify(f"Downloading {repository.name} (once)")
    sources.append(repository.download(TENSORS))
    notify(f"Converting {repository.name} to GGUF (once)")
    target = cache.entry("models", repository.name).with_suffix(".gguf")
    draft = target.with_suffix(".part")  # one name under the lock, so a killed conversion leaves no litter for good
    with cache.replacing(target, draft):
        convert(sources[0].parent, draft)
    # From the sources, not the result, whose bytes depend on the version of the gguf library.
    return Weights(target, _combined([RECIPE, *map(cache.file_digest, sources)]))
