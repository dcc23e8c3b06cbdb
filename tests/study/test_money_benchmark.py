import pytest

from benchmarks import money


@pytest.mark.slow
def test_exact_and_sampled_scores_are_those_that_the_respondent_is_known_to_have(server, tmp_path):
    trial = money.Trial(server, tmp_path, countries=["USA"])
    cells = trial.run("run", {"methods": ["FR", "FO", "FP"], "repetitions": 8})
    errors = dict(cells.select("method", "error").rows())
    assert errors["FP"] < 0.01
    assert max(errors["FR"], errors["FO"]) < 8
    assert len(server.calls) == 10 * (3 * 8 + 2)
