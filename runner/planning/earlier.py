"""What a run's earlier invocations logged, as far as it binds this one."""

from collections.abc import Iterable
from pathlib import Path

from runner.errors import InputError
from runner.log.history import replay
from runner.log.manifest import JobsManifest, StudyManifest
from runner.log.money import read_money
from runner.log.plans import read_plans


class Earlier:
    def __init__(self, run: Path) -> None:
        self.run = run
        self.plans = read_plans(run, may_be_new=True)
        self.money = read_money(run, self.plans.damage)

    def study(self) -> StudyManifest | None:
        """The manifest to resume a study from."""
        if isinstance(self.plans.manifest, JobsManifest):
            raise InputError(f"{self.run} holds a job file's run. Choose another folder with --out.")
        return self.plans.manifest

    def job_file(self) -> JobsManifest | None:
        if isinstance(self.plans.manifest, StudyManifest):
            raise InputError(f"{self.run} holds a study. Choose another folder with --out.")
        return self.plans.manifest

    def refuse_changed_endpoints(self, endpoints: Iterable[tuple[str, str]]) -> None:
        """So that a rehearsal's replies never pass for real ones. An address that never answered may be corrected."""
        before = {record.provider: record.endpoint for record in self.plans.models}
        for provider, endpoint in dict(endpoints).items():
            if before.get(provider, endpoint) != endpoint and self._has_used(provider):
                raise InputError(
                    f"The endpoint of provider {provider} has changed: {self.run} was run against {before[provider]}, "
                    f"and it is now {endpoint}. Start another folder with --out, or, if both serve the very same "
                    "models, keep the earlier replies with --allow-endpoint-change."
                )

    def _has_used(self, provider: str) -> bool:
        if any(intent.provider == provider for intent in self.money.open_batches.values()):
            return True
        from runner.grid.requests import RunRequests

        requests, done = RunRequests(self.plans), replay(self.run, None, []).done
        return any(requests.provider_of(request) == provider for request in done)
