"""How an invocation is going: what the terminal shows, and why it may end early."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import anyio

from providers.types import Fault, Reply
from runner.engine.jobs import Target
from runner.engine.vetting import FirstCalls

TICK_SECONDS = 0.1


@dataclass
class Halt:
    """Set from a signal handler or another thread. Once: stop sending. Twice: drop the calls in flight."""

    count: int = 0

    def ask(self) -> None:
        self.count += 1


@dataclass
class RunState:
    notify: Callable[[str], None]
    halt: Halt = field(default_factory=Halt)
    done: int = 0
    total: int = 0
    answered: int = 0  # in this invocation
    out_of_money: bool = False
    disk_error: str | None = None
    given_up: set[str] = field(default_factory=set)  # jobs that wait for the next invocation
    failures: Counter[str] = field(default_factory=Counter)  # by message
    stopped_providers: dict[str, str] = field(default_factory=dict)
    stopped_models: dict[str, str] = field(default_factory=dict)  # by target name
    first_calls: FirstCalls = field(default_factory=FirstCalls)
    cut: int = 0  # replies that did not come to their end, as `done` counts them
    blank: int = 0  # replies without text that are no refusals
    _said: set[str] = field(default_factory=set)
    _versions: dict[str, tuple[str, str]] = field(default_factory=dict)

    @property
    def sending(self) -> bool:
        return not self.halt.count and self.disk_error is None

    async def pause(self, seconds: float) -> None:
        """Ends early once nothing more may be sent."""
        until = time.monotonic() + seconds
        while self.sending and (left := until - time.monotonic()) > 0:
            await anyio.sleep(min(left, TICK_SECONDS))

    def is_stopped(self, target: Target) -> bool:
        return target.name in self.stopped_models or target.host.name in self.stopped_providers

    def stop_model(self, name: str, reason: str) -> None:
        if name not in self.stopped_models:
            self.stopped_models[name] = reason
            self.notify(f"Stopped {name}: {reason}")

    def stop_provider(self, name: str, reason: str) -> None:
        if name not in self.stopped_providers:
            self.stopped_providers[name] = reason
            self.notify(f"Stopped provider {name}: {reason}")

    def stop_for(self, fault: Fault, name: str, provider: str) -> bool:
        """Stop the model or its provider if the fault calls for that."""
        if fault.action == "stop_model":
            self.stop_model(name, fault.message)
        elif fault.action == "stop_provider":
            self.stop_provider(provider, fault.message)
        return fault.action in ("stop_model", "stop_provider")

    def give_up(self, job: str, name: str, message: str) -> None:
        self.given_up.add(job)
        self.failures[f"{name}: {message}"] += 1

    def say_once(self, topic: str, message: str) -> None:
        if topic not in self._said:
            self._said.add(topic)
            self.notify(message)

    def count_reply(self, name: str, reply: Reply) -> None:
        self.done += 1
        self.answered += 1
        self.cut += reply.finish in ("length", "unknown")
        self.blank += reply.finish != "refusal" and not reply.text.strip()
        if reason := self.first_calls.replied(name, reply):
            self.stop_model(name, reason)
        if reply.finish == "unknown":
            self.say_once(
                f"finish {name} {reply.finish_reason}",
                f"Warning: {name} ends replies for a reason that we do not know, {reply.finish_reason[:60]!r}. "
                "They are kept, and count as cut short.",
            )
        if not reply.model:  # as with a content filter's refusal, which comes as an error
            return
        version = (reply.model, reply.fingerprint)
        first = self._versions.setdefault(name, version)
        if version != first:
            self.say_once(
                f"version {name}",
                f"Warning: the model name or fingerprint that {name} reports changed from {first} to {version}.",
            )

    def uncount_replies(self, count: int) -> None:
        """Those that a full disk would not take."""
        self.done -= count
        self.answered -= count

    def count_empty(self, name: str, fault: Fault) -> None:
        if reason := self.first_calls.came_empty(name, fault):
            self.stop_model(name, reason)

    def check_bill(self, name: str, excess: str | None, capped: bool) -> None:
        """No cap can hold against a host that bills more than a call's worst case."""
        if excess and capped:
            self.stop_model(name, f"{excess}, so the budget cannot be held.")
        elif excess:
            self.say_once(f"excess {name}", f"Warning about {name}: {excess}.")
