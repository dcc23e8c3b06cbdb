"""Choosing and downloading a model's files from the Hugging Face Hub."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from providers.local.extra import require
from providers.types import SetupError

_NAME = re.compile(r"(?P<repo>\w[\w.-]*/\w[\w.-]*)(?::(?P<quant>[\w.-]+)|/(?P<file>.+\.gguf))?", re.ASCII | re.I)
_PART = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")


def parts(name: str) -> list[str]:
    """The files of a model, which may be split as `x-00001-of-00002.gguf`, in order."""
    split = _PART.search(name)
    if not split or not int(split[1]):
        return [name]
    return [f"{name[: split.start()]}-{part:05}-of-{split[1]}.gguf" for part in range(1, int(split[1]) + 1)]


class Repository:
    """A repository at one revision, named as `owner/repo`, `owner/repo:QUANT` or `owner/repo/file.gguf`."""

    def __init__(self, model: str) -> None:
        named = _NAME.fullmatch(model)
        if not named:
            raise SetupError(
                f"The local model {model!r} is neither a GGUF file nor a Hub name "
                "(owner/repo, owner/repo:QUANT or owner/repo/file.gguf)."
            )
        self.name, self._quant, self._file = named.group("repo", "quant", "file")
        self._hub = require("huggingface_hub")
        with self._explained():
            info = self._hub.HfApi().model_info(self.name, timeout=30)
        self._revision = info.sha
        self.files = [sibling.rfilename for sibling in info.siblings or ()]

    def chosen_gguf(self) -> str | None:
        """The GGUF file that the name picks out. None if the repository has none, and none was asked for."""
        models = sorted({parts(file)[0] for file in self.files if file.lower().endswith(".gguf")})
        models = [file for file in models if "mmproj" not in file.lower()]  # image projectors are no chat models
        if not models and not (self._quant or self._file):
            return None
        if not models:
            raise SetupError(f"{self.name} has no GGUF files. For SmolLM2's safetensors, give just owner/repo.")
        matches = self._matching(models)
        if len(matches) == 1:
            return matches[0]
        problem = "several GGUF files that fit" if matches else f"no GGUF file for {self._quant or self._file}"
        choices = "".join(f"\n  {self.name}/{file}" for file in matches or models)
        raise SetupError(f"{self.name} has {problem}. Set the model to one of:{choices}")

    def download(self, file: str) -> Path:
        with self._explained():
            return Path(self._hub.hf_hub_download(self.name, file, revision=self._revision)).absolute()

    def _matching(self, models: list[str]) -> list[str]:
        if self._file:
            return [file for file in models if file == parts(self._file)[0]]
        if self._quant:
            quant = re.compile(rf"(?:^|[-._/]){re.escape(self._quant)}[-./]", re.I)
            return [file for file in models if quant.search(file)]
        return models

    @contextmanager
    def _explained(self) -> Iterator[None]:
        errors = require("huggingface_hub.errors")
        try:
            yield
        except (errors.RepositoryNotFoundError, errors.GatedRepoError) as error:
            raise SetupError(
                f"The Hugging Face Hub has no repository {self.name} that you may read. Check the name; "
                "for a private or gated one, accept its terms and set HF_TOKEN."
            ) from error
        except Exception as error:  # the Hub's client passes on the errors of whichever transport it uses
            raise SetupError(
                f"Cannot download {self.name} from the Hugging Face Hub: {error}\n"
                "Check the name, the network and the free disk space, or set the model to a GGUF file on this machine."
            ) from error
