import json
from collections import Counter

import pytest

from advqa.core import InputError, Policy


@pytest.mark.parametrize("rates", [{"a": 0.3, "b": 0.5}, {"a": 1.6, "b": 0.25}])
def test_a_rate_is_the_expected_count(rates):
    draws = [Policy.from_rates(rates).draw(0, str(key)) for key in range(4000)]
    counts = Counter(name for draw in draws for name, _ in draw)
    assert {name: n / 4000 for name, n in counts.items()} == pytest.approx(rates, abs=0.03)
    assert max(map(len, draws)) == int(sum(rates.values())) + 1
    assert all(len(set(draw)) == len(draw) for draw in draws)


def test_format_1_opens_and_is_what_we_write(tmp_path):
    document = {"format": 1, "entries": [{"adversary": "add-sent", "rate": 0.4}]}
    (tmp_path / "a.json").write_text(json.dumps(document), encoding="utf-8-sig")
    Policy.load(tmp_path / "a.json").save(tmp_path / "b.json")
    assert json.loads((tmp_path / "b.json").read_text()) == document


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('{"format": 2, "entries": []}', "upgrade advqa"),
        ('{"format": 1, "entries": [{"adversary": "a", "rate": -1}]}', "rate of a"),
        ('{"format": 1, "entries": [{"adversary": "a", "rate": NaN}]}', "rate of a"),
        ('{"format": 1, "entries": [{"name": "a"}]}', "adversary"),
        ("[]", "format"),
        ("{", "not valid JSON"),
    ],
)
def test_a_bad_policy_file_is_named(tmp_path, text, problem):
    (tmp_path / "p.json").write_text(text)
    with pytest.raises(InputError, match=rf"p\.json.*{problem}"):
        Policy.load(tmp_path / "p.json")
