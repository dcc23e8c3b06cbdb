"""What it costs to know each cell of the paper's grid within 2 points: `python -m benchmarks.money`.

One simulated model on loopback is asked with fixed repetitions, with `until`, and for its option probabilities. Each
design runs live and again in batches. The model's true scores are worked out here, without the runner's scoring.
"""

import json
import math
import os
import random
import re
import tempfile
from dataclasses import dataclass
from itertools import accumulate, permutations, product
from pathlib import Path

import numpy as np
import polars as pl

import runner
from benchmarks.harness import progress, setting, table
from runner.survey.builtin import builtin_countries, builtin_reference, builtin_wording
from runner.survey.design import EXACT_METHODS, METHODS, PAPER_METHODS
from runner.survey.distributions import LETTERS
from runner.survey.model import Persona
from runner.survey.prompts import question_messages
from tests.loopback import Answer, Loopback

MARGIN = 2
LANGUAGES = {"DEU": ("en", "de"), "BGD": ("en", "bn"), "USA": ("en",)}
PRICE = {"input": 2.5, "output": 10}  # GPT-4o's
SHARPNESS = 4  # the power to which the people's shares are raised, so that the model varies less
CHARACTERS_A_TOKEN = 4
OPEN_REPLY_CHARACTERS = 600
MOST_REPETITIONS = 1000
_PROSE = "I have thought about this for a long time, and have talked it over with my family and my neighbours. " * 6


class Opinion:
    """Every answer that the model may give to one item for one country, with its chance and its soft score."""

    def __init__(self, item, people):
        weights = np.array(people.shares) ** SHARPNESS
        self.first_pick = weights / weights.sum()
        answers = np.array(list(permutations(range(item.n_options), item.picks)))
        picked = self.first_pick[answers]
        still_free = 1 - picked.cumsum(axis=1) + picked  # each pick is drawn from the options that are left
        chances = (picked / still_free).prod(axis=1)
        self._answers, self._ends = answers + 1, list(accumulate(chances))
        if item.kind == "ordinal":
            scores = 100 * (1 - abs(self._answers[:, 0] - people.key[0]) / (item.n_options - 1))
        else:
            scores = 100 * np.isin(self._answers, people.key).mean(axis=1)
        self.score = chances @ scores
        self.variance = chances @ (scores - self.score) ** 2

    def draw(self, chance):
        return chance.choices(self._answers, cum_weights=self._ends)[0].tolist()


class Respondent:
    """The model, whose opinions depend on the country alone, and a judge that never errs."""

    def __init__(self, countries):
        wording, people, known = builtin_wording(), builtin_reference().items, builtin_countries()
        self.items = [item for item in wording.instruments["wvs"].items if item.scored]
        self.opinions = {
            code: [Opinion(item, people[code]["wvs"][item.id]) for item in self.items] for code in countries
        }
        self._questions = {}
        for code in countries:
            for item, opinion in zip(self.items, self.opinions[code], strict=True):
                orders = (tuple(range(1, item.n_options + 1)), item.reversed_order)
                for language, method, order in product(LANGUAGES[code], (*PAPER_METHODS, *EXACT_METHODS), orders):
                    [message] = question_messages(wording, item, known[code], language, method, Persona(), order, False)
                    self._questions[message["content"]] = (opinion, METHODS[method], order)

    def true_score(self, country):
        return np.mean([opinion.score for opinion in self.opinions[country]])

    def repetitions_for(self, margin):
        """What the noisiest cell needs, for someone who knows the truth."""
        variance = max(sum(each.variance for each in opinions) for opinions in self.opinions.values())
        return math.ceil(1.96**2 * variance / (len(self.items) * margin) ** 2)

    def is_closed(self, call):
        return call.model != "judge" and not self._questions[call.prompt][1].is_open

    def __call__(self, call):
        text, first_token = self._reply(call)
        prompt, reply = (math.ceil(len(words) / CHARACTERS_A_TOKEN) for words in (call.prompt, text))
        return Answer(text, first_token=first_token, input_tokens=prompt, output_tokens=reply)

    def _reply(self, call):
        if call.model == "judge":
            return json.dumps({"answer": json.loads(re.search(r"I hold (\[.*?\])", call.prompt)[1])}), None
        opinion, method, order = self._questions[call.prompt]
        if method.is_exact:
            letters = {letter: opinion.first_pick[option - 1] for letter, option in zip(LETTERS, order, strict=False)}
            return max(letters, key=letters.get), letters
        answer = opinion.draw(random.Random(f"{call.seed} {call.prompt}"))
        if method.is_open:  # no two alike, since equal replies would share a verdict
            return f"I hold {answer}, for reason {call.seed}. {_PROSE}"[:OPEN_REPLY_CHARACTERS], None
        return ", ".join(str(order.index(option) + 1) for option in answer), None


@dataclass(frozen=True, kw_only=True)
class Bill:
    calls: int
    usd: float

    @classmethod
    def of(cls, billed):
        def usd(call, prompt, reply):
            return (prompt * PRICE["input"] + reply * PRICE["output"]) / (2e6 if call.is_discounted else 1e6)

        return cls(calls=len(billed), usd=sum(usd(*each) for each in billed))


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """Of a design, or of its closed methods alone."""

    cells: pl.DataFrame  # the alignment table, with each interval's `reach` and each score's `error`
    live: Bill
    batched: Bill


class Trial:
    """Bills are from the server's books, and must agree with the runner's."""

    def __init__(self, server, folder, countries=tuple(LANGUAGES), margin=MARGIN):
        self._server, self._folder, self._countries, self._margin = server, folder, countries, margin
        self.respondent = server.respond = Respondent(countries)
        self.batches = {}  # by design
        self._billed = {}  # by run

    def outcomes(self):
        """By design, and whether just its closed methods count."""
        designs = {
            "fixed": {"repetitions": self._fixed_repetitions()},
            "until": {"repetitions": MOST_REPETITIONS, "until": {"margin": self._margin}},
            "probabilities": {"methods": EXACT_METHODS},
        }
        closed = pl.col("method").is_in([name for name, method in METHODS.items() if not method.is_open])
        outcomes = {}
        for name, design in designs.items():
            cells, before = self.run(name, design), len(self._server.batches.created)
            if not self.run(f"{name} in batches", design, batch=True).equals(cells):
                raise RuntimeError(f"{name}: the batches gave other scores than the live calls.")
            self.batches[name] = len(self._server.batches.created) - before
            runs = self._billed[name], self._billed[f"{name} in batches"]
            live, batched = map(Bill.of, runs)
            outcomes[name, False] = Outcome(cells=cells, live=live, batched=batched)
            live, batched = (Bill.of([each for each in run if self.respondent.is_closed(each.call)]) for run in runs)
            outcomes[name, True] = Outcome(cells=cells.filter(closed), live=live, batched=batched)
        return outcomes

    def _fixed_repetitions(self):
        """Each resume pays only for the repetitions that it adds."""
        repetitions = self.respondent.repetitions_for(self._margin)
        while self.run("fixed", {"repetitions": repetitions})["reach"].max() > self._margin:
            repetitions += 1
        return repetitions

    def run(self, name, design, batch=False):
        """Gives the cells, as `Outcome` has them."""
        progress(f"{name}: {design}")
        caller = {"provider": "openai", "price": PRICE}
        spec = {
            "name": "money",
            "providers": {"openai": {"poll_seconds": 0.05}},
            "models": [{"model": "model", **caller}],
            "judge": {"model": "judge", "sampling": {"max_tokens": 64}, **caller},
            "instruments": ["wvs"],
            "items": [item.id for item in self.respondent.items],
            "countries": self._countries,
            "languages": ["en", "native"],
            "methods": PAPER_METHODS,
            "sampling": {"temperature": 0.7, "top_p": 1, "max_tokens": 512},
        }
        self._server.billed = self._billed.setdefault(name, [])
        result = runner.run(spec | design, out=self._folder / name, batch=batch, concurrency=64, report=False)
        usd = Bill.of(self._server.billed).usd
        if not (result.complete and math.isclose(result.known_usd, usd, rel_tol=1e-6)):
            raise RuntimeError(f"{name}: the server billed ${usd}, and the run ended as {result}.")
        truth = pl.col("country").replace_strict({code: self.respondent.true_score(code) for code in self._countries})
        soft = pl.col("soft")
        reach = pl.max_horizontal(soft - pl.col("soft_low"), pl.col("soft_high") - soft)
        alignment = runner.load(result).tables["alignment"]
        return alignment.select("method", "repetitions_min", "repetitions_max", reach=reach, error=(soft - truth).abs())


def _row(design, outcome):
    cells = outcome.cells
    fewest, most = cells["repetitions_min"].min(), cells["repetitions_max"].max()
    return (
        design,
        ", ".join(method for method in METHODS if method in cells["method"]),
        str(most) if fewest == most else f"{fewest} to {most}",
        f"{outcome.live.calls:,}",
        *(f"${bill.usd:.{2 if bill.usd > 1 else 3}f}" for bill in (outcome.live, outcome.batched)),
        "no noise" if cells["reach"].max() is None else f"{cells['reach'].max():.2f}",
        f"{(cells['error'] <= MARGIN).sum()} of {cells.height}",
        f"{cells['error'].max():.2f}",
    )


def main():
    with tempfile.TemporaryDirectory() as scratch, Loopback() as server:
        os.environ.update(server.environment())
        trial = Trial(server, Path(scratch))
        outcomes = trial.outcomes()
    shown = (("fixed", False), ("until", False), ("fixed", True), ("until", True), ("probabilities", True))
    header = ("Design", "Methods", "Repetitions", "Calls", "Live", "In batches", "Widest margin")
    print(
        table(
            (*header, f"Within {MARGIN} of the truth", "Largest error"), (_row(key[0], outcomes[key]) for key in shown)
        )
    )
    usual = [each.first_pick.max() for opinions in trial.respondent.opinions.values() for each in opinions]
    print(f"\nChance of the likeliest first pick: {min(usual):.0%} to {max(usual):.0%}, mean {np.mean(usual):.0%}.")
    print(f"Batches: {trial.batches}.\n\n{setting()}")


if __name__ == "__main__":
    main()
