"""Reading many wordy replies in a process of its own, so that several cores can share them.

It is not `multiprocessing`, which would run a user's script again in each process.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress

import polars as pl

from runner.answers.replies import read_replies
from runner.survey.forms import Form

PROCESSES = min(pl.thread_pool_size(), 4)  # each takes about 200 MB
_LEAST_BYTES = 5_000_000  # of distinct replies. Fewer are read before a process has started


def read_elsewhere(replies: pl.DataFrame, forms: Sequence[Form]) -> pl.DataFrame:
    """As `read_replies`. It reads here if that is quicker, or if no other process will."""
    if PROCESSES > 1 and sys.executable and replies["text"].unique().str.len_bytes().sum() >= _LEAST_BYTES:
        used = replies["form"].unique().sort()
        task = replies.with_columns(form=used.search_sorted(replies["form"])), [forms[number] for number in used]
        # It must run the very code that we do.
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        with suppress(OSError, subprocess.CalledProcessError):
            command = [sys.executable, "-P", "-m", __name__]
            done = subprocess.run(command, input=pickle.dumps(task), capture_output=True, check=True, env=environment)
            return pl.read_ipc(done.stdout)
    return read_replies(replies, forms)


if __name__ == "__main__":
    sys.stdout.buffer.write(read_replies(*pickle.load(sys.stdin.buffer)).write_ipc(None).getvalue())
