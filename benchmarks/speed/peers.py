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
OFFLINE = {
    "OPENAI_API_KEY": "unused",
    "TELEMETRY_ENABLED": "false",
    "CURATOR_VIEWER": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "HF_HUB_OFFLINE": "1",
    "DO_NOT_TRACK": "1",
    "AWS_EC2_METADATA_DISABLED": "true",
}


@dataclass(frozen=True)
class Peer:
    name: str
    label: str
    requirements: tuple[str, ...]
    resumes: bool
    jobs: int  # in the larger of its two runs: some seconds of CPU

    @property
    def python(self) -> Path:
        return CACHE / self.name / "bin" / "python"

    def install(self) -> None:
        folder, wanted = CACHE / self.name, " ".join(self.requirements)
        stamp = folder / "installed"
        if stamp.exists() and stamp.read_text() == wanted:
            return
        progress(f"Installing {wanted} in {folder}")
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([self.python, "-m", "pip", "install", "--quiet", *self.requirements], check=True)
        stamp.write_text(wanted)


PEERS = {
    peer.name: peer
    for peer in (
        Peer("openai", "openai SDK", ("openai[aiohttp]==3.76.1",), False, 6000),
        Peer("lm-deluge", "lm-deluge with its cache", ("lm-deluge==0.0.168",), True, 6000),
        Peer("curator", "curator", ("bespokelabs-curator==0.1.31",), True, 3000),
        Peer("inspect", "Inspect", ("inspect-ai==0.3.298", "openai==3.76.1"), True, 750),
    )
}


def restart_isolated(arguments: list[str]) -> NoReturn:
    """Replace this process by one in a new network namespace, since several peers call out by default."""
    if not (shutil.which("unshare") and shutil.which("ip")):
        sys.exit("The peers run only in a Linux network namespace, made with `unshare` and `ip`. Try --no-peers.")
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    loopback_up = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    os.execvp("unshare", ["unshare", "--net", *as_root, *loopback_up, sys.executable, *arguments])
