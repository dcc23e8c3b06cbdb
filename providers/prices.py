"""What a call costs and what it can cost, in whole nanodollars."""

import re
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from functools import cached_property
from math import ceil
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, Self

from msgspec import Meta, Struct, convert
from msgspec.structs import replace

from providers.catalogue import Host, entry_of, runs_for_free
from providers.types import Body, Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

_NANO = 10**9
_BATCH_SHARE = Fraction(1, 2)
_ALIAS = re.compile(r"\blatest\b|(^|/)auto$|^~")
_RATE = Meta(ge=0, le=1_000_000)


def _exact(number: float) -> Fraction:
    """The decimal that was written, not the binary float nearest to it."""
    return Fraction(repr(number))


class _Tariff(NamedTuple):
    """Billionths of a nanodollar a token, for prompts of more than `above` tokens."""

    above: int
    input: int
    cached: int
    written: int
    output: int
    dearest_input: int


class _Rates(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    input: Annotated[float, _RATE, Meta(description="USD a million prompt tokens.")]
    output: Annotated[float, _RATE, Meta(description="USD a million output tokens, reasoning included.")]
    cached_input: Annotated[
        Annotated[float, _RATE] | None, Meta(description="For prompt tokens read from the cache. Default: `input`.")
    ] = None
    cache_write: Annotated[
        Annotated[float, _RATE] | None,
        Meta(
            description="For prompt tokens written to the cache. Default: 1.25 times `input` where a host may charge."
        ),
    ] = None
    batch_input: Annotated[
        Annotated[float, _RATE] | None, Meta(description="For prompt tokens in a batch. Default: half of `input`.")
    ] = None
    batch_output: Annotated[
        Annotated[float, _RATE] | None, Meta(description="For output tokens in a batch. Default: half of `output`.")
    ] = None
    batch_cached_input: Annotated[
        Annotated[float, _RATE] | None,
        Meta(description="For cached tokens in a batch. Default: the lower of `cached_input` and `batch_input`."),
    ] = None

    def _tariff(self, above: int, batch: bool) -> _Tariff:
        def given(rate: float | None, default: Fraction) -> Fraction:
            return default if rate is None else _exact(rate)

        plain, output = _exact(self.input), _exact(self.output)
        cached, written = given(self.cached_input, plain), given(self.cache_write, plain)
        if batch:
            discounted = given(self.batch_input, plain)
            written = written * discounted / plain if plain else written
            cached = given(self.batch_cached_input, min(cached, discounted))
            plain, output = discounted, given(self.batch_output, output)
        rates = (plain, cached, written, output, max(plain, cached, written))
        return _Tariff(above, *(ceil(rate * 1000 * _NANO) for rate in rates))

    def _filled(self, host: Host, model: str) -> Self:
        defaults = {}
        if (host.batch_api or host.flex_seconds) and re.search(entry_of(host).batch_discount, model.lower()):
            defaults["batch_input"] = _exact(self.input) * _BATCH_SHARE
            defaults["batch_output"] = _exact(self.output) * _BATCH_SHARE
        if (surcharge := entry_of(host).cache_write_factor) != 1:
            defaults["cache_write"] = _exact(self.input) * _exact(surcharge)
        return replace(self, **{name: float(rate) for name, rate in defaults.items() if getattr(self, name) is None})


class Tier(_Rates, frozen=True, kw_only=True):
    """The rates for every token of a call whose prompt is long."""

    above: Annotated[int, Meta(ge=0, description="The tier applies to prompts of more tokens than this.")]


class Price(_Rates, frozen=True, dict=True):
    """USD a million tokens."""

    tiers: Annotated[tuple[Tier, ...], Meta(description="Other rates for long prompts.")] = ()

    def _tariffs(self, batch: bool) -> list[_Tariff]:
        """Longest prompts first."""
        tiers = sorted((tier._tariff(tier.above, batch) for tier in self.tiers), reverse=True)
        return [*tiers, self._tariff(-1, batch)]

    @cached_property
    def _live_and_batch(self) -> tuple[list[_Tariff], list[_Tariff]]:
        return self._tariffs(False), self._tariffs(True)

    def cost(self, usage: Usage, batch: bool) -> int:
        if usage.usd is not None:
            return ceil(_exact(usage.usd) * _NANO)
        for tariff in self._live_and_batch[batch or usage.flex]:
            if usage.input > tariff.above:
                break
        if not (usage.cached or usage.cache_write):
            return -(-(usage.input * tariff.input + usage.output * tariff.output) // _NANO)
        written = min(usage.cache_write, usage.input)
        cached = min(usage.cached, usage.input - written)
        total = (
            (usage.input - cached - written) * tariff.input
            + cached * tariff.cached
            + written * tariff.written
            + usage.output * tariff.output
        )
        return -(-total // _NANO)

    def worst(self, input_tokens: int, output_tokens: int, batch: bool) -> int:
        """The most that `cost` gives for any usage within these counts, unless the host names its own charge."""
        most = 0
        for tariff in self._live_and_batch[batch]:
            if input_tokens > tariff.above:
                most = max(most, input_tokens * tariff.dearest_input + output_tokens * tariff.output)
        return -(-most // _NANO)

    def for_host(self, host: Host, model: str) -> "Price":
        """With the host's batch discount and cache-write surcharge, where this price leaves them out."""
        return replace(self._filled(host, model), tiers=tuple(tier._filled(host, model) for tier in self.tiers))


class StoredTier(Tier, frozen=True, forbid_unknown_fields=False): ...


class StoredPrice(Price, frozen=True, forbid_unknown_fields=False):
    """In a spec, an unknown field is a typo. In a run's log, it is from a later release, and is passed over."""

    tiers: tuple[StoredTier, ...] = ()


def stored(price: Price | None) -> StoredPrice | None:
    return None if price is None else convert(price, StoredPrice, from_attributes=True)


def look_up(host: Host, model: str) -> Price | None:
    """A built-in host's list price at its peak, from the installed genai-prices. None where it is not known."""
    entry = entry_of(host)
    if not host.builtin:
        return None
    if entry.free:
        return Price(0, 0) if runs_for_free(host, model) else None
    if entry.price_list is None:
        return None

    from genai_prices.data_snapshot import get_snapshot

    try:
        _, listing = get_snapshot().find_provider_model(model, None, entry.price_list, None)
    except LookupError:
        return None
    price = _peak_price(listing)
    if model.endswith(":free"):
        return price or Price(0, 0)
    return price.for_host(host, model) if price else None


def doubt_about_listed_price(host: Host, body: Body) -> str | None:
    """Why a list's price may not be what a call with this logical body is billed at, if there is a reason."""
    model = str(body["model"])
    if entry_of(host).free:
        return None if runs_for_free(host, model) else "it runs on a paid service"
    if _ALIAS.search(model.lower()):
        return "its name is an alias, which the provider may have moved to a dearer model"
    routing = body["provider"] if isinstance(body.get("provider"), dict) else {}
    if model.endswith(":nitro") or routing.keys() & {"order", "only", "ignore", "sort", "quantizations"}:
        return "it is routed to hosts whose prices the list does not give"
    return None


def _peak_price(listing: "ModelInfo") -> Price | None:
    # Prices change with the hour and the date, and a batch sent today may be billed tomorrow.
    now = datetime.now(UTC)
    moments = [now + timedelta(minutes=30 * step) for step in range(96)]
    live = [vars(listing.get_prices(moment)) for moment in moments]
    batch = [vars(listing.get_prices(moment, {"processing": "batch"})) for moment in moments]
    if any(sheet.get("requests_kcount") for sheet in live):
        return None  # a fee for each call, which token counts cannot bound
    if _peak(live, "input_mtok", 0) is None or _peak(live, "output_mtok", 0) is None:
        return None
    if batch == live:
        batch = []  # no batch rates are listed

    def rates(tokens: int) -> dict[str, Any]:
        return {
            "input": _peak(live, "input_mtok", tokens),
            "output": max(_peak(live, name, tokens) or 0.0 for name in ("output_mtok", "output_reasoning_mtok")),
            "cached_input": _peak(live, "cache_read_mtok", tokens),
            # Some lists give only the storage fee here, which comes on top of the input rate.
            "cache_write": _with_input(_peak(live, "cache_write_mtok", tokens), _peak(live, "input_mtok", tokens)),
            "batch_input": _peak(batch, "input_mtok", tokens),
            "batch_output": _peak(batch, "output_mtok", tokens),
            "batch_cached_input": _peak(batch, "cache_read_mtok", tokens),
        }

    starts = {tier.start for sheet in live + batch for rate in sheet.values() for tier in getattr(rate, "tiers", ())}
    return Price(**rates(0), tiers=tuple(Tier(**rates(start + 1), above=start) for start in sorted(starts)))


def _with_input(write: float | None, plain: float | None) -> float:
    write, plain = write or 0.0, plain or 0.0
    return write if write >= plain else float(_exact(write) + _exact(plain))


def _peak(sheets: list[dict[str, Any]], name: str, prompt_tokens: int) -> float | None:
    """The highest rate of this name in any of the price sheets, for a prompt of this length."""
    found = []
    for sheet in sheets:
        if (rate := sheet.get(name)) is not None:
            reached = [tier.price for tier in getattr(rate, "tiers", ()) if prompt_tokens > tier.start]
            found.append(float(reached[-1] if reached else getattr(rate, "base", rate)))
    return max(found, default=None)
