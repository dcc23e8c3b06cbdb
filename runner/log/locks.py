"""Who may write to a run. The system frees these locks when a process dies, however it dies."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from runner.errors import InputError

Shard = tuple[int, int]
WHOLE_RUN: Shard = (0, 1)


class RunLocks:
    def __init__(self, run: Path) -> None:
        self._run = run
        self._folder = run / "locks"
        # Held for a moment: to take money, to log a plan, or to look at the shard locks without upsetting a starter.
        self.turn = FileLock(self._folder / "turn.lock", poll_interval=0.002)
        # Shards that end together take turns, so that the last tables written are from the fullest log.
        self.publishing = FileLock(self._folder / "publishing.lock")

    @contextmanager
    def hold(self, shard: Shard) -> Iterator[None]:
        """Refuses while any process might send the same jobs: this shard's, or those of another way of splitting."""
        lock = self._lock(shard)
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with self.turn:
                for other in self.running():
                    if other == shard or other[1] != shard[1]:
                        part = "" if other == WHOLE_RUN else f" (shard {other[0]}/{other[1]})"
                        raise InputError(
                            f"Another process is already running {self._run}{part} and holds its lock. "
                            "Wait for it or stop it; `status` works meanwhile."
                        )
                lock.acquire()
        except OSError as error:
            raise InputError(f"Cannot use {self._run} as the run's folder: {error.strerror}.") from error
        try:
            yield
        finally:
            lock.release()

    def running(self) -> list[Shard]:
        paths = sorted(self._folder.glob("shard-*-of-*.lock"))
        if not paths:
            return []
        shards = [(int(words[1]), int(words[3])) for words in (path.stem.split("-") for path in paths)]
        with self.turn:
            return [shard for shard in shards if self._is_held(shard)]

    def _is_held(self, shard: Shard) -> bool:
        try:
            with self._lock(shard).acquire(blocking=False):
                return False
        except Timeout:
            return True

    def _lock(self, shard: Shard) -> FileLock:
        return FileLock(self._folder / f"shard-{shard[0]}-of-{shard[1]}.lock")
