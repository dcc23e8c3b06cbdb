"""Other runners: each in an environment of its own, and run only where nothing but loopback can be reached."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from benchmarks.harness import progress

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "culture-runner" / "peers"
_OFFLINE = {
    "OPENAI_API_KEY": "unused",
    "TELEMETRY_ENABLED": "false",
    "CURATOR_VIEWER": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "HF_HUB_OFFLINE": "1",
    "DO_NOT_TRACK": "1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "EDSL_FETCH_TOKEN_PRICES": "False",
}


@dataclass(frozen=True, kw_only=True)
class Peer:
    name: str
    label: str
    requirements: tuple[str, ...]
    resumes: bool
    jobs: int  # the most in one run: some seconds of CPU
    section: str = "cpu"
    interpreter: str = sys.executable

    @property
    def python(self) -> Path:
        return CACHE / self.name / "bin" / "python"

    def environment(self, url: str, home: Path) -> dict[str, str]:
        return _OFFLINE | {"OPENAI_BASE_URL": url, "HOME": str(home), "PYTHONPATH": ""}

    def install(self) -> None:
        folder, wanted = CACHE / self.name, " ".join(self.requirements)
        stamp = folder / "installed"
        if stamp.exists() and stamp.read_text() == wanted:
            return
        if not shutil.which(self.interpreter):
            sys.exit(f"{self.label} needs {self.interpreter} on the PATH. Name the others with --peer to leave it out.")
        progress(f"Installing {wanted} in {folder}")
        subprocess.run([self.interpreter, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([self.python, "-m", "pip", "install", "--quiet", *self.requirements], check=True)
        stamp.write_text(wanted)


PEERS = {
    peer.name: peer
    for peer in (
        Peer(name="openai", label="openai SDK", requirements=("openai[aiohttp]==3.76.1",), resumes=False, jobs=3000),
        Peer(
            name="lm-deluge",
            label="lm-deluge with its cache",
            requirements=("lm-deluge==0.0.168",),
            resumes=True,
            jobs=3000,
        ),
        Peer(name="curator", label="curator", requirements=("bespokelabs-curator==0.1.31",), resumes=True, jobs=1500),
        Peer(
            name="inspect",
            label="Inspect",
            requirements=("inspect-ai==0.3.298", "openai==3.76.1"),
            resumes=True,
            jobs=300,
        ),
        Peer(
            name="qstn",
            label="QSTN",
            requirements=("qstn==0.5.4",),
            resumes=False,
            jobs=5000,
            section="survey",
            interpreter="python3.12",
        ),
        Peer(
            name="edsl",
            label="EDSL",
            requirements=("edsl[inference]==1.0.9",),
            resumes=True,
            jobs=1000,
            section="survey",
        ),
    )
}


def restart_isolated(arguments: list[str]) -> NoReturn:
    """Replace this process by one in a new network namespace, since several peers call out by default."""
    if not (shutil.which("unshare") and shutil.which("ip")):
        sys.exit("The peers run only in a Linux network namespace, made with `unshare` and `ip`. Try --no-peers.")
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    loopback_up = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    os.execvp("unshare", ["unshare", "--net", *as_root, *loopback_up, sys.executable, *arguments])
