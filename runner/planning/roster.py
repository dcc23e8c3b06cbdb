"""The models of a run: their hosts, keys, prices and, for local ones, weights and servers."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from providers.bounds import unbounded
from providers.catalogue import BUILTIN_NAMES, Host, ProviderSettings, entry_of, resolve_host
from providers.prices import Price, doubt_about_listed_price, look_up, stored
from providers.types import FLEX, BatchApi, Body, asks_for_flex
from providers.wire import make_wire
from runner.engine.jobs import Target
from runner.errors import InputError
from runner.files.messages import folded
from runner.log.identity import digest
from runner.log.manifest import ModelRecord
from runner.planning.earlier import Earlier
from runner.spec.keys import read_keys
from runner.spec.model import Model

if TYPE_CHECKING:
    from providers.local.server import LocalServer
    from providers.local.weights import Weights

LOCAL = "local"
VIA_RESPONSES = " (/v1/responses)"  # ends the name of a model that is asked there. It is logged, and part of ids
ANY_MESSAGES = [{"role": "user", "content": "."}]


@dataclass(eq=False)
class Member:
    """A model as this run uses it."""

    spec: Model
    target: Target
    record: ModelRecord
    identity: str  # a digest of all that it adds to a request
    weights: "Weights | None"
    price_field: str  # where the user would set its price

    def doubt_about_price(self, body: Body) -> str | None:
        listed = self.record.listed_price and self.record.price
        doubt = doubt_about_listed_price(self.target.host, body) if listed else None
        return doubt and f"its list price is not sure, as {doubt}. Set {self.price_field}"


class Roster:
    def __init__(
        self,
        providers: Mapping[str, ProviderSettings],
        base: Path,
        earlier: Earlier,
        notify: Callable[[str], None],
        *,
        batch: bool = False,
        flex: bool = False,
        live: bool = False,  # whatever the spec says
        download: bool = True,
    ) -> None:
        self.members: list[Member] = []
        self.notes: list[str] = []
        self._providers = providers
        self._base = base
        self._earlier = earlier
        self._notify = notify
        self._batch, self._flex, self._live = batch, flex, live
        self._download = download
        self._keys = read_keys(notify)
        self._servers: dict[str, LocalServer] = {}

    def add(
        self, name: str, model: Model, body: Body, price_field: str, *, seeded: bool = True, responses: bool = False
    ) -> Member:
        """`body` is the logical body that all its requests share."""
        host = self._host(self.spelling_of(model.provider))
        key = self._keys.get(host.key_variable)
        before = [old for old in self._earlier.plans.models if (old.provider, old.model) == (host.name, model.model)]
        # These are outside a job's id, so a model keeps those that it began with: its replies must be one sample.
        neutral = before[0].neutral if before else entry_of(host).neutral
        price = model.price.for_host(host, model.model) if model.price else _listed_price(host, model.model, before)
        batch = self._goes_in_batches(name, model, host, price)
        tier = FLEX if not batch and self._goes_by_flex(name, model, host) else {}
        body = _without_tier(body, before) if host.flex_seconds else body
        deployment = model.batch_model if batch else None
        wire = make_wire(host, model.model, key, model.quirks, neutral | tier, deployment, responses=responses)
        weights = self._weights(model) if host.name == LOCAL else None
        rpm, tpm = model.rpm or host.rpm, model.tpm or host.tpm
        target = Target(name, host, model.model, wire, key, price, rpm=rpm, tpm=tpm, batch=batch)
        if host.name == LOCAL:
            from providers.local.server import SLOTS

            target.most_in_flight = SLOTS
        sent = dict(wire.translate({**body, "messages": ANY_MESSAGES}))
        del sent["messages"]
        asked = {**body, "seed": 0} if seeded else body
        self.notes += no_effect_warnings(target, asked)
        record = ModelRecord(
            name=model.label,
            provider=host.name,
            model=model.model,
            endpoint=_endpoint(host),
            asked=body,
            sent=sent,
            seed_field=wire.seed_field if seeded else None,
            ineffective=wire.ineffective(asked),
            price=stored(price),
            weights=weights.digest if weights else None,
            listed_price=model.price is None,
            neutral=neutral,
            left_to_model=wire.left_to_model(body),
        )
        if record.left_to_model and seeded:  # a job file's lines have settings of their own
            fields = ", ".join(f"`{field}`" for field in record.left_to_model)
            self.notes.append(f"Warning: {name} takes {fields} from the model's own configuration at {host.name}.")
        # The catalogue's quirks are left out, so that an upgrade bills nothing again; the user's own are settings.
        overrides = msgspec.to_builtins([host.quirks, model.quirks])
        identity = digest(
            host.name, {**body, "model": record.weights or model.model}, overrides, *[VIA_RESPONSES] * responses
        )
        member = Member(model, target, record, identity, weights, price_field)
        self.members.append(member)
        if doubt := member.doubt_about_price(body):
            self.notes.append(f"Warning about {name}: {doubt}.")
        return member

    def _goes_in_batches(self, name: str, model: Model, host: Host, price: Price | None) -> bool:
        if model.batch_model and host.dialect != "azure":
            raise InputError(f"`batch_model` is for Azure's deployments, and {name} is at {host.name}.")
        wanted = not self._live and (self._batch if model.batch is None else model.batch)
        if wanted and not host.batch_api:
            self.notes.append(f"{name} runs live: provider {host.name} has no Batch API.")
        elif wanted and price and price.batch_input is None and price.batch_output is None:
            self.notes.append(f"Warning: {name} is booked at full price in batches, as no discount is known for it.")
        return wanted and host.batch_api

    def _goes_by_flex(self, name: str, model: Model, host: Host) -> bool:
        wanted = self._flex if model.flex is None else model.flex
        if host.flex_seconds:
            return wanted or asks_for_flex(model.extra_body)
        if wanted:
            self.notes.append(f"{name} runs at its usual price: provider {host.name} has no flex tier that is cheaper.")
        return False

    def spelling_of(self, provider: str) -> str:
        """`OpenAI ` is `openai`, unless the spec has a provider of just that name."""
        if provider in self._providers or provider in BUILTIN_NAMES:
            return provider
        alike = {name for name in (*self._providers, *BUILTIN_NAMES) if folded(name) == folded(provider)}
        return alike.pop() if len(alike) == 1 else provider

    def _host(self, name: str) -> Host:
        return resolve_host(name, self._providers.get(name), os.environ)

    def _weights(self, model: Model) -> "Weights | None":
        from providers.local.weights import cached_weights, find_weights

        if self._download:
            return find_weights(model.model, self._base, self._notify)
        return cached_weights(model.model, self._base)

    def provider_settings(self) -> dict[str, dict[str, Any]]:
        names = dict.fromkeys(member.record.provider for member in self.members)
        return {name: msgspec.to_builtins(self._providers.get(name) or ProviderSettings()) for name in names}

    def require_keys(self, providers: Iterable[str]) -> None:
        hosts = [self._host(name) for name in dict.fromkeys(providers)]
        if missing := [host.key_variable for host in hosts if host.needs_key and host.key_variable not in self._keys]:
            raise InputError(
                f"Missing keys: {', '.join(missing)}. Set them in the environment or in .env; nothing was sent. "
                "--dry-run needs no key, nor does the quick start (specs/quickstart.json, or `culture-runner init`)."
            )

    def require_prices(self, targets: Iterable[Target]) -> None:
        """A cap can only be held where every call has a worst case."""
        names = {target.name for target in targets}
        members = [member for member in self.members if member.target.name in names]
        if unpriced := [member for member in members if member.target.price is None]:
            listed = ", ".join(f"{member.target.name} (set {member.price_field})" for member in unpriced)
            raise InputError(f"A budget needs a price, in USD a million tokens, and none is known for {listed}.")

    def obstacle_to_a_budget(self, targets: Iterable[Target]) -> str | None:
        """Why a call to one of these may cost more than its price says, if it may."""
        names = {target.name for target in targets}
        for member in (member for member in self.members if member.target.name in names):
            if surcharge := unbounded(member.record.asked):
                return f"A budget cannot be held for {member.target.name}: it may be charged for {surcharge}."
            if doubt := member.doubt_about_price(member.record.asked):
                return f"A budget cannot be held for {member.target.name}: {doubt}."
        return None

    def start_local(self, targets: Iterable[Target]) -> None:
        by_name = {member.target.name: member for member in self.members}
        for target in targets:
            member = by_name[target.name]
            if member.weights is None:
                continue
            if member.weights.digest not in self._servers:
                from providers.local.server import LocalServer

                server = LocalServer(member.weights)
                server.start()
                self._servers[member.weights.digest] = server
            server = self._servers[member.weights.digest]
            target.host, target.key = replace(target.host, base_url=server.base_url), server.key
            target.wire = make_wire(target.host, target.model, target.key, member.spec.quirks)

    def stop_local(self) -> None:
        while self._servers:
            self._servers.popitem()[1].stop()

    def endpoint(self, provider: str) -> str:
        return _endpoint(self._host(provider))

    def batch_api(self, provider: str, model: str, name: str) -> tuple[BatchApi, float]:
        from providers.batch.connect import open_batch_api

        host = self._host(provider)
        key = self._keys.get(host.key_variable)
        # The spec may have dropped the model since its batch was sent.
        wires = {(m.record.provider, m.record.model, m.target.name): m.target.wire for m in self.members}
        wire = wires.get((provider, model, name)) or make_wire(host, model, key, responses=name.endswith(VIA_RESPONSES))
        return open_batch_api(host, model, key, wire), host.poll_seconds


def _without_tier(body: Body, before: list[ModelRecord]) -> Body:
    """The flex tier is a way to send a job, and no part of it. An older folder may have it in its ids."""
    if not asks_for_flex(body) or any(asks_for_flex(record.asked) for record in before):
        return body
    return {field: value for field, value in body.items() if field not in FLEX}


def _listed_price(host: Host, model: str, before: list[ModelRecord]) -> Price | None:
    kept = (record.price for record in reversed(before) if record.listed_price and record.price)
    return next(kept, None) or look_up(host, model)


def no_effect_warnings(target: Target, body: Body) -> list[str]:
    reasons = target.wire.ineffective(body)
    return [f"Warning: `{field}` has no effect on {target.name} ({why})." for field, why in reasons.items()]


def _endpoint(host: Host) -> str:
    return LOCAL if host.name == LOCAL else host.base_url


def providers_for_batches(earlier: Earlier) -> dict[str, ProviderSettings]:
    """The logged settings of the providers with open batches, which the spec may no longer name."""
    names = {intent.provider for intent in earlier.money.open_batches.values()}
    return {name: msgspec.convert(earlier.plans.providers.get(name, {}), ProviderSettings) for name in names}
