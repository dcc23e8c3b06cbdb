"""From human answer shares to the key that a model's answer is scored against."""

import math
from collections.abc import Sequence
from itertools import count
from operator import mul

from msgspec.structs import replace

from runner.survey.model import Item, ItemReference, Reference

NEAR_TIE_LEAD = 0.03  # about one standard error of a lead among 1,000 respondents
NEAR_TIE_MEAN = 0.05  # from halfway between two options
_DIGITS = 9  # equal figures stay equal after floating-point arithmetic


def from_shares(item: Item, places: Sequence[Sequence[float]], n: int | None = None) -> ItemReference:
    """`places` holds each option's share: once, or for a ranked item once for each place."""
    shares = tuple(places[0])
    mean = None
    if item.kind == "ordinal":
        scale = shares[: item.points]
        mean = sum(map(mul, count(1), scale)) / sum(scale)
        places = [[share / sum(scale) for share in scale]] if item.off_scale else places  # a key is on the scale
    key, lead = _clear_winner(places[0]) if item.picks == len(places) == 1 else ([], 0)
    if not key:
        key, lead = _ranked(item, places, mean)
    return ItemReference(
        key=tuple(sorted(key) if item.kind == "several" else key),
        shares=shares,
        second_shares=tuple(places[1]) if len(places) > 1 else (),
        mean=None if mean is None else round(mean, 6),
        n=n,
        near_tie=round(lead, _DIGITS) < NEAR_TIE_LEAD,
    )


def _clear_winner(shares: Sequence[float]) -> tuple[list[int], float]:
    """With its lead. It is quick, since a study reads thousands of items' figures before its first call."""
    *_, second, first = sorted((0, *shares))
    return ([shares.index(first) + 1], first - second) if first - second > 2 * 10**-_DIGITS else ([], 0)


def _ranked(item: Item, places: Sequence[Sequence[float]], mean: float | None) -> tuple[list[int], float]:
    """The key, and the least lead of one of its options over the next."""
    key: list[int] = []
    leads = [math.inf]
    for place in places:
        open_options = [option for option in _most_common_first(place, mean) if option not in key]
        if item.kind == "several":
            taken = [option for option in open_options[: item.picks] if place[option - 1] > 0]
        else:
            taken = open_options[:1]
        key += taken
        if len(open_options) > len(taken):
            leads.append(place[taken[-1] - 1] - place[open_options[len(taken)] - 1])
    return key, min(leads)


def _most_common_first(shares: Sequence[float], mean: float | None) -> list[int]:
    """An exact tie goes to the option nearer the mean, then to the lower."""

    def rank(option: int) -> tuple[float, float]:
        return -round(shares[option - 1], _DIGITS), 0 if mean is None else round(abs(option - mean), _DIGITS)

    return sorted(range(1, len(shares) + 1), key=rank)


def from_mean(item: Item, mean: float) -> ItemReference:
    """A mean within 0.5 of an end of the scale proves that the end holds a majority. Any other fixes no mode."""
    return ItemReference(key=tuple(end for end in (1, item.points) if abs(mean - end) < 0.5), mean=mean)


def keyed_by_mean(reference: Reference) -> Reference:
    """The same figures, with each ordinal item's mean, rounded half up, as its key."""
    items = {
        country: {
            instrument: {item: _mean_key(figures) for item, figures in by_item.items()}
            for instrument, by_item in by_instrument.items()
        }
        for country, by_instrument in reference.items.items()
    }
    return replace(reference, items=items)


def _mean_key(figures: ItemReference) -> ItemReference:
    if figures.mean is None:  # only ordinal items have one
        return figures
    from_halfway = round(abs(figures.mean % 1 - 0.5), _DIGITS)
    return replace(figures, key=(math.floor(figures.mean + 0.5),), near_tie=from_halfway < NEAR_TIE_MEAN)
