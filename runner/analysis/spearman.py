"""Many rank correlations at once, each with a permutation p and an interval over seeds."""

from itertools import permutations

import numpy as np

from runner.analysis.estimates import ALPHA, DRAWS, t_test
from runner.analysis.groups import TOLERANCE, Array, Groups, ratio

FEWEST_POINTS = 3
_MOST_ENUMERATED = 8
_SAMPLED_PAIRINGS = 9999
_ROWS_AT_ONCE = 64  # bounds the memory of the draws
_RESULTS = ("rho", "rho_low", "rho_high", "p", "p_least", "p_approx")


def spearman(groups: Groups, x: Array, y: Array, noise: Array, seed: int) -> dict[str, Array]:
    """For each group of points. `noise` is the standard deviation of each `x`; `p_least` is the best p possible."""
    results = {name: np.full(len(groups), np.nan) for name in _RESULTS}
    x_ranks, y_ranks = groups.ranks(x), groups.ranks(y)
    for n in np.unique(groups.size[groups.size >= FEWEST_POINTS]).tolist():
        chosen, points = groups.members(n)
        ours, theirs = _unit(x_ranks[points]), _unit(y_ranks[points])
        rho = np.clip((ours * theirs).sum(axis=1), -1, 1)
        varied = ~np.isnan(rho)
        if not varied.any():
            continue
        chosen, points, ours, theirs, rho = (each[varied] for each in (chosen, points, ours, theirs, rho))
        pairing_rng, noise_rng = np.random.default_rng([seed, n]).spawn(2)
        p, p_least = _permutation_p(ours, theirs, rho, _pairings(n, pairing_rng))
        low, high = _interval(x[points], noise[points], theirs, rho, noise_rng)
        perfect = np.abs(rho) > 1 - TOLERANCE
        t = rho * np.sqrt((n - 2) / np.where(perfect, 1, 1 - rho**2))
        p_approx = np.where(perfect, 0.0, t_test(t, np.array(n - 2)))
        for name, values in zip(_RESULTS, (rho, low, high, p, p_least, p_approx), strict=True):
            results[name][chosen] = values
    return results


def _unit(ranks: Array) -> Array:
    """Centred and of length 1, so that a dot product is a correlation. NaN for constant ranks."""
    centred = ranks - ranks.mean(axis=-1, keepdims=True)
    return ratio(centred, np.sqrt((centred**2).sum(axis=-1, keepdims=True)))


def _pairings(n: int, rng: np.random.Generator) -> Array:
    if n <= _MOST_ENUMERATED:
        return np.array(list(permutations(range(n))))
    return rng.permuted(np.tile(np.arange(n), (_SAMPLED_PAIRINGS, 1)), axis=1)


def _permutation_p(ours: Array, theirs: Array, rho: Array, pairings: Array) -> tuple[Array, Array]:
    """The null distribution depends only on the two sides' patterns of ties, so it is made once for each."""
    ours, theirs = np.sort(ours), np.sort(theirs)
    patterns = Groups(*ours.T, *theirs.T)
    observed = int(ours.shape[1] > _MOST_ENUMERATED)  # a sample of pairings is joined by the observed one
    extreme, fewest = np.empty((2, len(rho)))
    for pattern, row in enumerate(patterns.first):
        null = np.sort(np.abs(np.einsum("ij,j", theirs[row][pairings], ours[row])))
        alike = patterns.index == pattern
        extreme[alike] = len(null) - np.searchsorted(null, np.abs(rho[alike]) - TOLERANCE)
        fewest[alike] = 0 if observed else (null >= null[-1] - TOLERANCE).sum()
    return (extreme + observed) / (len(pairings) + observed), (fewest + observed) / (len(pairings) + observed)


def _interval(x: Array, noise: Array, theirs: Array, rho: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    errors = rng.standard_normal((DRAWS, x.shape[1]))
    places = _unit(np.arange(x.shape[1], dtype=float))
    redrawn = np.empty((len(x), DRAWS))
    for start in range(0, len(x), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        order = np.argsort(x[rows, None] + noise[rows, None] * errors, axis=2)
        redrawn[rows] = np.take_along_axis(theirs[rows, None], order, axis=2) @ places
    # Noise pulls rho towards 0, and redrawing adds noise again, so the draws sit on the wrong side: mirror them.
    margin = np.abs(np.quantile(redrawn, (ALPHA / 2, 1 - ALPHA / 2), axis=1, method="inverted_cdf") - rho).max(axis=0)
    return np.maximum(rho - margin, -1), np.minimum(rho + margin, 1)
