"""Intervals and tests over seeds, for any weighted sum of question means. See docs/reference/statistics.md."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy import special

from runner.analysis.groups import TOLERANCE, Array, Groups, ratio

ALPHA = 0.05
Z = float(special.ndtri(1 - ALPHA / 2))
DRAWS = 400  # for ranks and rank correlations, whose intervals have no closed form
_SMALLEST_P = 1e-300
_FAR_TAIL = 0.999  # about where the findings' tests are made


@dataclass(frozen=True)
class Estimate:
    """Many estimates at once: every field has the same shape. `value` is NaN where there is none."""

    value: Array
    variance: Array
    # The most that changing one reply could move the value. A model that has always said the same shows no variance,
    # yet could have said something else; these keep its interval open.
    fall: Array
    rise: Array
    floor: Array
    ceiling: Array
    repeated: Array  # whether any question behind it was put more than once

    @classmethod
    def of_mean(
        cls, total: Array, squares: Array, n: Array, floor: Array | float, ceiling: Array | float
    ) -> "Estimate":
        """The mean of `n` values between `floor` and `ceiling`, from their sum and the sum of their squares."""
        mean = ratio(total, n)
        lowest, highest, repeated = np.zeros_like(mean) + floor, np.zeros_like(mean) + ceiling, n > 1
        variance = ratio(np.maximum(squares - total * mean, 0), n * (n - 1))
        step = repeated / np.maximum(n, 1)
        return cls(
            value=mean,
            variance=np.where(repeated, variance, (highest - lowest) ** 2 / 4),  # one value: assume the worst
            fall=(mean - lowest) * step,
            rise=(highest - mean) * step,
            floor=lowest,
            ceiling=highest,
            repeated=repeated,
        )

    def _map(self, change: Callable[[Array], Array]) -> "Estimate":
        return Estimate(**{name: change(values) for name, values in vars(self).items()})

    def __getitem__(self, rows: Array) -> "Estimate":
        return self._map(lambda values: values[rows])

    def only(self, keep: Array) -> "Estimate":
        """Exactly 0 elsewhere, so that it adds nothing to a sum."""
        return self._map(lambda values: np.where(keep, values, values.dtype.type(0)))

    def shifted(self, by: Array | float) -> "Estimate":
        return replace(self, value=self.value + by, floor=self.floor + by, ceiling=self.ceiling + by)

    def exact(self, where: Array) -> "Estimate":
        """With no uncertainty there."""
        noisy = self.only(~where)
        return replace(self, variance=noisy.variance, fall=noisy.fall, rise=noisy.rise, repeated=self.repeated | where)

    def less_sure(self, times: Array) -> "Estimate":
        return replace(self, variance=self.variance * times)

    def for_one_reply(self, n: Array) -> "Estimate":
        """A mean of `n` replies with the uncertainty of one."""
        return replace(self, variance=self.variance * n, fall=self.fall * n, rise=self.rise * n)

    def __mul__(self, weight: Array) -> "Estimate":
        up = weight >= 0
        return Estimate(
            value=self.value * weight,
            variance=self.variance * weight**2,
            fall=np.where(up, self.fall, self.rise) * np.abs(weight),
            rise=np.where(up, self.rise, self.fall) * np.abs(weight),
            floor=np.where(up, self.floor, self.ceiling) * weight,
            ceiling=np.where(up, self.ceiling, self.floor) * weight,
            repeated=self.repeated,
        )

    def __add__(self, other: "Estimate") -> "Estimate":
        """The sum of two independent estimates."""
        return Estimate(
            value=self.value + other.value,
            variance=self.variance + other.variance,
            fall=np.maximum(self.fall, other.fall),
            rise=np.maximum(self.rise, other.rise),
            floor=self.floor + other.floor,
            ceiling=self.ceiling + other.ceiling,
            repeated=self.repeated | other.repeated,
        )

    def sum(self, groups: Groups, samples: Array | None = None) -> "Estimate":
        """Terms with the same number in `samples` rest on the same replies, and are taken to err together."""
        variance, fall, rise, independent = self.variance, self.fall, self.rise, groups
        if samples is not None:
            same = Groups(groups.index, samples)
            variance, fall, rise = same.sum(np.sqrt(variance)) ** 2, same.sum(fall), same.sum(rise)
            independent = Groups(groups.index[same.first])
        return Estimate(
            value=groups.sum(self.value),
            variance=independent.sum(variance),
            fall=independent.max(fall),
            rise=independent.max(rise),
            floor=groups.sum(self.floor),
            ceiling=groups.sum(self.ceiling),
            repeated=groups.any(self.repeated),
        )

    def mean(self, groups: Groups, samples: Array | None = None) -> "Estimate":
        """Over the terms that have a value."""
        known = ~np.isnan(self.value)
        return self.only(known).sum(groups, samples) * ratio(1.0, groups.sum(known))

    def mean_of_others(self, groups: Groups) -> "Estimate":
        """For each term, the mean of the other terms of its group that have a value."""
        known = ~np.isnan(self.value)
        own = self.only(known)
        whole = own.sum(groups)[groups.index]
        others = replace(
            whole,
            value=whole.value - own.value,
            variance=np.maximum(whole.variance - own.variance, 0),
            floor=whole.floor - own.floor,
            ceiling=whole.ceiling - own.ceiling,
        )
        return others * ratio(1.0, groups.sum(known)[groups.index] - known)

    def _margin(self, reach: Array, z: float = Z) -> Array:
        margin: Array = z * np.sqrt(self.variance + (z * reach) ** 2)
        return margin

    def noise(self) -> Array:
        """The standard deviation of a normal error that gives an interval as wide as ours."""
        noise: Array = (self._margin(self.fall) + self._margin(self.rise)) / (2 * Z)
        return noise

    def bounds(self, z: float = Z) -> tuple[Array, Array]:
        low = np.maximum(self.value - self._margin(self.fall, z), self.floor)
        high = np.minimum(self.value + self._margin(self.rise, z), self.ceiling)
        return np.where(self.repeated, low, np.nan), np.where(self.repeated, high, np.nan)

    def p_value(self) -> Array:
        """The level at which the interval would just reach 0."""
        reach = np.where(self.value > 0, self.fall, self.rise)
        root = np.sqrt(self.variance**2 + (2 * reach * self.value) ** 2)
        z = np.sqrt(ratio(2 * self.value**2, self.variance + root))
        z = np.where(root == 0, np.inf, z)
        p = np.where(np.abs(self.value) <= TOLERANCE, 1.0, np.maximum(2 * special.ndtr(-z), _SMALLEST_P))
        return np.where(self.repeated, p, np.nan)

    def repetitions_for(self, margin: float, z: float = Z) -> Array:
        """Given the uncertainty of one repetition, how many bring both sides of the interval within `margin`."""
        root = np.sqrt(self.variance**2 + (2 * margin * np.maximum(self.fall, self.rise)) ** 2)
        needed = np.maximum(np.ceil(z**2 * (self.variance + root) / (2 * margin**2)), 2)
        return np.where(self.repeated & ~np.isnan(self.value), needed, np.nan)

    def columns(self, name: str) -> dict[str, Array]:
        low, high = self.bounds()
        return {name: self.value.ravel(), f"{name}_low": low.ravel(), f"{name}_high": high.ravel()}


def t_quantile(degrees: Array) -> Array:
    quantile: Array = special.stdtrit(np.where(degrees > 0, degrees, np.nan), 1 - ALPHA / 2)
    return quantile


def t_test(t: Array, degrees: Array) -> Array:
    p: Array = 2 * special.stdtr(np.where(degrees > 0, degrees, np.nan), -np.abs(t))
    return p


def few_people(n: Array) -> Array:
    """The factor on a variance that was estimated from `n` people, which turns a z test into about their t test."""
    sizes, place = np.unique(n, return_inverse=True)
    t = special.stdtrit(np.maximum(sizes - 1, 1), _FAR_TAIL)
    factor: Array = np.where(np.isinf(sizes), 1, (t / special.ndtri(_FAR_TAIL)) ** 2)[place.reshape(n.shape)]
    return factor


def widen(low: Array, high: Array, seeds: Estimate) -> tuple[Array, Array]:
    """An interval over items, made to hold the one over seeds and to stay within what is possible."""
    seed_low, seed_high = seeds.bounds()
    low, high = np.where(seed_low < low, seed_low, low), np.where(seed_high > high, seed_high, high)
    return np.maximum(low, seeds.floor), np.minimum(high, seeds.ceiling)


def holm(column: str, family: Sequence[str]) -> pl.Expr:
    """Holm's adjustment within each family. A row without a p value is no test, and does not count."""
    p = pl.col(column).fill_nan(None)
    remaining = p.count() - p.cum_count() + 1
    return (p * remaining).cum_max().clip(upper_bound=1.0).over(family, order_by=p)
