"""The packages of the `local` extra, imported on use."""

import importlib
from typing import Any

from providers.types import SetupError


def require(package: str) -> Any:
    try:
        return importlib.import_module(package)
    except ModuleNotFoundError as error:
        raise SetupError(
            f"The local provider needs the package {error.name or package}. "
            "Install the extra, from the project's folder: pip install '.[local]'"
        ) from error
    except (ImportError, OSError) as error:
        if "libgomp" in str(error):
            raise SetupError(
                "The local provider needs the system library libgomp. Install it with "
                "`apt-get install libgomp1` (Debian, Ubuntu) or `dnf install libgomp` (Fedora)."
            ) from error
        raise SetupError(f"{package} is installed but cannot be loaded: {error}. Try installing it again.") from error
