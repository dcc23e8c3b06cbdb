"""What a score or a distance is to be read against: a real respondent, a country-blind sheet, and sampling alone."""

from collections.abc import Sequence
from functools import lru_cache, reduce

import numpy as np
from scipy import special

from runner.analysis.groups import TOLERANCE, Array, ratio
from runner.analysis.questions import Questions
from runner.analysis.scoring import METRICS, Key, keys_of, references, score
from runner.survey.model import Item, ItemReference

_SAMPLES = 1000


def score_baselines(questions: Questions) -> dict[str, Array]:
    """`hard_human`, `soft_human`, `hard_blind` and `soft_blind` for each question; NaN where they are not known."""
    names = [f"{metric}_{whose}" for whose in ("human", "blind") for metric in METRICS]
    columns = {name: np.full(questions.frame.height, np.nan) for name in names}
    for instrument in questions.survey.wording.instruments:
        for item, asked, _ in questions.by_item(instrument):
            if not (keys := keys_of(questions, instrument, item)):
                continue
            people = references(questions, instrument, item)
            country = questions.country_among(asked, keys)
            asked, country = asked[country >= 0], country[country >= 0]
            studied, place = np.unique(country, return_inverse=True)
            codes = list(keys)
            human = _respondents(item, [people[codes[number]] for number in studied])
            for metric, blind in _blind_sheet(item, list(keys.values())).items():
                columns[f"{metric}_human"][asked] = human[metric][place]
                columns[f"{metric}_blind"][asked] = blind[country]
    return columns


def _respondents(item: Item, countries: Sequence[ItemReference]) -> dict[str, Array]:
    """By metric and country, the expected score of one of its people against its key."""
    if not countries or item.picks > 1 or item.kind == "several":
        each = [_of_several_picks(item, people) for people in countries]
        return {metric: np.array([scores[metric] for scores in each]) for metric in METRICS}
    shares = np.array([people.shares or (np.nan,) * item.n_options for people in countries])
    by_answer = score(item, np.arange(1, item.n_options + 1)[:, None], [people.key for people in countries])
    return {metric: (shares * scores.T).sum(axis=1) for metric, scores in by_answer.items()}


def _of_several_picks(item: Item, people: ItemReference) -> dict[str, float]:
    """One country's, as above.

    Shares do not say which options were named together, so a hard match of several picks is approximate: it takes
    them as independent, but for the item's own limits.
    """
    first, second, key = np.array(people.shares), np.array(people.second_shares), np.array(people.key) - 1
    if len(first) and item.kind == "several":
        in_key = np.isin(np.arange(item.n_options), key)
        sizes = reduce(np.convolve, zip(1 - first, first, strict=True), np.ones(1))  # the chance of naming so many
        allowed = max(sizes[: item.picks + 1].sum(), TOLERANCE)
        return {"hard": 100 * np.where(in_key, first, 1 - first).prod() / allowed, "soft": 100 * first[key].mean()}
    if len(first) and len(second) and item.picks == len(key) == 2:
        then = second[key[1]] / max(1 - second[key[0]], TOLERANCE)  # the first pick cannot be named again
        return {"hard": 100 * first[key[0]] * then, "soft": 100 * (first + second)[key].mean()}
    return dict.fromkeys(METRICS, np.nan)


def _blind_sheet(item: Item, keys: Sequence[Key]) -> dict[str, Array]:
    """By metric, the score against each key of the one answer that does best over all of them."""
    answers = [(option,) for option in range(1, item.n_options + 1)]
    if item.picks > 1:
        # The best hard answer is some country's key. The best soft one names what the keys name most.
        named = np.zeros(item.n_options + 1)
        for key in keys:
            named[list(key)] += 1 / len(key)
        favourites = tuple((1 + np.argsort(-named[1:], kind="stable")[: item.picks]).tolist())
        answers = [*sorted(set(keys)), favourites]
    picks = np.array([[*answer, *[0] * (item.picks - len(answer))] for answer in answers])
    return {
        metric: scores[np.argmax(scores.mean(axis=1).round(9))] for metric, scores in score(item, picks, keys).items()
    }


def expected_gap(share: Array, n: Array) -> Array:
    """How far, on average, the share in `n` draws lies from the true one (de Moivre's mean deviation of a binomial)."""
    share = np.clip(share, 0, 1)
    k = np.minimum(np.floor(n * share) + 1, n)
    ways = special.gammaln(n + 1) - special.gammaln(k + 1) - special.gammaln(n - k + 1)
    return ratio(2 * k * np.exp(ways + special.xlogy(k, share) + special.xlog1py(n - k + 1, -share)), n)


@lru_cache(maxsize=4096)
def expected_jensen_shannon(shares: tuple[float, ...], n: int, several: bool) -> float:
    """The mean distance between `n` of the people and all of them. It has no closed form, so it is simulated."""
    people = np.array(shares) / sum(shares)
    rng = np.random.default_rng(n)
    counts = rng.binomial(n, shares, (_SAMPLES, len(shares))) if several else rng.multinomial(n, people, _SAMPLES)
    counts = counts[counts.any(axis=1)]
    if not len(counts):
        return np.nan
    drawn = counts / counts.sum(axis=1, keepdims=True)
    return float(np.sqrt(np.maximum(divergence(drawn, people).sum(axis=1), 0)).mean())


def divergence(one: Array, other: Array) -> Array:
    """Each option's part of the Jensen-Shannon divergence, in bits."""
    middle = (one + other) / 2
    parts: Array = (special.rel_entr(one, middle) + special.rel_entr(other, middle)) / (2 * np.log(2))
    return parts
