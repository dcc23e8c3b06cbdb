import asyncio
import itertools
from dataclasses import dataclass

import pytest

from benchmarks.enforcers import WINDOWS, AtRandom, SlidingWindow, TokenBucket
from providers.types import Limits
from runner.engine.limits import Limiter, allowances
from tests.engine.virtual_host import HINTS, LATENCIES, JumpingSelector, Trial, run_virtually

each_window = pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
each_hint = pytest.mark.parametrize("hint", HINTS)
each_latency = pytest.mark.parametrize("latency", LATENCIES)


def twenty_a_second(window, **options):
    """Runs of 20 and 60 s, at several phases of the host's window, with refused calls counted and not."""
    for seed, (counted, jobs) in enumerate(itertools.product([False, True], [400, 400, 1200])):
        yield Trial(window(20, 1, counted), jobs, seed=seed, **options).run()


class EveryFifth:
    calls = 0

    def check(self, now, size):
        self.calls += 1
        return None if self.calls % 5 else 0.01


@dataclass
class Changing:
    before: object
    after: object
    seconds: float
    start: float = 0.0

    def check(self, now, size):
        self.start = self.start or now
        return (self.before if now - self.start < self.seconds else self.after).check(now, size)


@each_window
@each_latency
@pytest.mark.slow
def test_a_told_limit_is_used_and_not_exceeded(window, latency):
    for trial in twenty_a_second(window, rpm=1200, hint="second", latency=latency):
        assert trial.rate() >= 0.98 * 20
        assert trial.refused == []


@each_window
@each_latency
@pytest.mark.parametrize(("hint", "headers"), [("second", Limits(rpm=1200)), *((hint, None) for hint in HINTS)])
@pytest.mark.slow
def test_an_unknown_limit_is_learnt(window, latency, hint, headers):
    for trial in twenty_a_second(window, hint=hint, headers=headers, latency=latency):
        assert trial.rate() >= 0.95 * 20
        assert trial.refused_share <= 0.05


@each_window
@each_hint
@pytest.mark.slow
def test_a_limit_enforced_by_the_minute_is_learnt(window, hint):
    trial = Trial(window(120, 60), 1200, hint=hint, latency="real").run()
    assert trial.rate() >= 0.9 * 2
    assert trial.refused_share <= 0.15


@each_window
@each_hint
@pytest.mark.slow
def test_a_told_limit_that_is_too_high_is_corrected(window, hint):
    trial = Trial(window(20), 1200, rpm=1500, hint=hint, latency="real").run()
    assert trial.rate() >= 0.85 * 20
    assert trial.refused_share <= 0.05


def test_a_told_rate_shortens_the_slow_start():
    def sent_by(seconds, rpm):
        trial = Trial(AtRandom(0), 2000, rpm=rpm, concurrency=2000, latency="real").run()
        return sum(at < trial.accepted[0][0] + seconds for at, _ in trial.accepted)

    assert sent_by(0.25, 10**7) < 20
    assert sent_by(0.5, None) < 300 < 2000 == sent_by(0.5, 10**7)


@pytest.mark.parametrize(("told", "stated"), [(600, 1200), (1200, 600), (None, 600)])
def test_the_lower_of_told_and_stated_holds(told, stated):
    trial = Trial(AtRandom(0), 200, rpm=told, headers=Limits(rpm=stated)).run()
    assert trial.rate() == pytest.approx(9.9, rel=0.01)


@pytest.mark.parametrize("limits", [{"rpm": 1200}, {"headers": Limits(rpm=1200)}, {"headers": Limits(tpm=1200)}])
def test_shards_divide_a_limit(limits):
    assert Trial(AtRandom(0), 800, processes=4, **limits).run().rate(since=2) == pytest.approx(19.8, rel=0.02)


@pytest.mark.parametrize("rpm", [0.5, 30, 120_000])
@pytest.mark.slow
def test_any_rate_is_kept(rpm):
    assert Trial(AtRandom(0), 2000, rpm=rpm, concurrency=999).run().rate(since=0.1) == pytest.approx(rpm / 60, rel=0.02)


@pytest.mark.parametrize("hint", ["none", "precise"])
@pytest.mark.parametrize("share", [0.04, 0.2, "every fifth"])
@pytest.mark.slow
def test_refusals_unrelated_to_the_rate_do_not_cause_a_crawl(hint, share):
    for seed in range(3):
        slow, quick = (
            Trial(EveryFifth() if share == "every fifth" else AtRandom(share, seed), 2000, hint=hint, latency=latency)
            for latency in ("real", "zero")
        )
        assert slow.run().rate() >= 0.6 * 64 / 0.93  # 64 in flight, for 0.93 s each
        assert quick.run().rate() >= 400


@each_hint
@pytest.mark.slow
def test_a_limit_learnt_too_low_recovers(hint):
    host = Changing(SlidingWindow(5), SlidingWindow(50), seconds=10)
    assert Trial(host, 3000, hint=hint, latency="real").run().rate(since=60) >= 0.85 * 50


def test_a_small_burst_allowance_is_not_taken_for_the_rate():
    assert Trial(TokenBucket(4, 0.2), 1500, latency="real").run().rate(since=40) >= 0.7 * 20


@pytest.mark.slow
def test_a_confirmed_limit_is_tried_ever_more_rarely():
    refused = Trial(SlidingWindow(20), 20 * 480, hint="second").run().refused
    gaps = [gap for earlier, later in itertools.pairwise(refused) if (gap := later - earlier) > 5]
    assert gaps == pytest.approx([60, 120, 240], abs=3)


def test_an_outage_is_probed_rarely_and_leaves_no_limit_behind():
    trial = Trial(Changing(AtRandom(1), AtRandom(0), seconds=120), 2000).run()
    assert len(trial.refused) <= 25
    assert trial.accepted[-1][0] - trial.refused[0] <= 120 + 12


@each_window
@pytest.mark.parametrize(("largest", "used"), [(100, 0.98), (3000, 0.93)])
@pytest.mark.slow
def test_a_token_limit_is_used(window, largest, used):
    def size(rng):
        return (rng.randint(largest // 2, largest),) * 2

    trial = Trial(window(60_000, 60), 1000, tpm=60_000, latency="real", size=size).run()
    assert trial.rate() >= used * 1000
    assert trial.refused_share <= 0.01


@each_window
@pytest.mark.slow
def test_refunded_tokens_are_used_again(window):
    trial = Trial(window(60_000, 60), 2000, tpm=60_000, latency="real", size=lambda rng: (2000, 100)).run()
    assert trial.rate() >= 0.85 * 1000
    assert trial.refused_share <= 0.01


def test_tokens_beyond_the_estimate_are_charged():
    trial = Trial(AtRandom(0), 300, tpm=60_000, size=lambda rng: (10, 200)).run()
    assert trial.rate() == pytest.approx(990, rel=0.02)


def test_a_call_larger_than_the_allowance_goes_and_costs_one_minute():
    times = [at for at, _ in Trial(AtRandom(0), 3, tpm=1000, size=lambda rng: (5000, 5000)).run().accepted]
    assert [later - earlier for earlier, later in itertools.pairwise(times)] == pytest.approx([60, 60], abs=0.1)


def test_calls_in_flight_start_at_two_and_reach_4096_within_a_second():
    async def send():
        limiter = Limiter(None, None, 1, lambda: None)
        tickets = [await limiter.take(1) for _ in range(4096)]
        return [ticket - tickets[0] for ticket in tickets]

    times = run_virtually(send())
    assert sum(at < 0.04 for at in times) == 2
    assert times[-1] < 1


@pytest.mark.parametrize("limits", [{"rpm": 1200}, {"headers": Limits(rpm=1200)}])
def test_the_first_call_may_arrive_late(limits):
    first, *later = (at for at, _ in Trial(AtRandom(0), 25, **limits).run().accepted)
    assert later[19] - (first + 0.025) > 1


@pytest.mark.parametrize("seconds", [0.2, 45, 3600])
def test_a_hint_pauses_its_own_model_in_full_and_no_other(seconds):
    async def pause():
        loop, woken = asyncio.get_running_loop(), asyncio.Event()
        limiter, other = Limiter(None, None, 1, woken.set), Limiter(None, None, 1, woken.set)
        first, second, start = await limiter.take(1), await limiter.take(1), loop.time()
        limiter.refused(first, 1, seconds, None)
        limiter.finished(second, 1, 1, None)
        assert other.is_open(1)
        assert not limiter.is_open(1)
        await woken.wait()
        assert limiter.is_open(1)
        return loop.time() - start

    assert run_virtually(pause()) == pytest.approx(seconds)


@dataclass
class RefusesOnce:
    at: int
    calls: int = 0

    def check(self, now, size):
        self.calls += 1
        return 30 if self.calls == self.at else None


@pytest.mark.parametrize(("at", "headers"), [(100, None), (5, Limits(rpm=600_000))])
def test_a_stray_429_holds_up_no_other_call(at, headers):
    trial = Trial(RefusesOnce(at), hint="second", headers=headers).run()
    assert len(trial.refused) == 1
    assert trial.accepted[-1][0] - trial.accepted[0][0] < 1


def test_a_second_429_shows_that_the_first_was_no_stray():
    trial = Trial(SlidingWindow(50, 30), 100, hint="second", concurrency=1).run()
    assert len(trial.refused) == 2
    assert trial.accepted[50][0] - trial.refused[0] >= 29


@pytest.mark.parametrize("rate", [20, 1000])
def test_timers_as_coarse_as_on_windows_keep_the_pace(monkeypatch, rate):
    monkeypatch.setattr(JumpingSelector, "tick", 1 / 64)
    monkeypatch.setattr(allowances, "CATCH_UP", allowances.WINDOWS_CATCH_UP)
    trial = Trial(AtRandom(0), 3000 if rate > 100 else 300, rpm=60 * rate, concurrency=999).run()
    assert 0.95 * rate <= trial.rate(since=1) <= 1.005 * rate


def test_a_closed_limiter_wakes_nobody():
    async def close():
        woken = []
        limiter = Limiter(60, None, 1, lambda: woken.append(True))
        await limiter.take(1)
        assert not limiter.is_open(1)
        limiter.close()
        await asyncio.sleep(5)
        return woken

    assert run_virtually(close()) == []
