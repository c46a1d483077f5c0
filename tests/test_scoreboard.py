"""The scoreboard's rule, on cases whose verdict is plain."""

import pytest

from galmass.book import chapter
from galmass.gaussian.estimate import Estimate
from galmass.published import published

PAPER = published("dogruel.t2.simple.q.a3")._replace(value=0.5, error=0.01)


@pytest.mark.parametrize(
    ("value", "error", "test", "expected"),
    [
        (0.52, 0.05, {"rival": 0, "recipes": (0.45, 0.6)}, "Confirmed"),
        (0.52, 0.05, {"rival": 0, "recipes": (0.1, 0.6)}, "Some recipes"),
        (0.52, 0.05, {"rival": 0}, "Some recipes"),
        (-0.1, 0.3, {"rival": 0, "recipes": (0.5,)}, "Uninformative"),  # the opposite sign
        (0.5, 0.2, {"rival": 0, "recipes": (0.5,)}, "Uninformative"),  # it could not have failed
        (0.2, 0.15, {"rival": 0, "recipes": (0.5,)}, "Uninformative"),  # it allows zero too
        (0.2, 0.05, {"rival": 0, "recipes": (0.5,)}, "Differs"),
        (0.2, 0.05, {"limit": 0.5, "recipes": (0.1, 0.3)}, "Confirmed"),
        (0.2, 0.05, {"limit": 0.5, "recipes": (0.1, 0.6)}, "Some recipes"),
        (0.45, 0.05, {"limit": 0.5, "recipes": (0.45,)}, "Uninformative"),
        (0.7, 0.05, {"limit": 0.5}, "Differs"),
        (0.5, 0.01, {}, "Not comparable"),
    ],
)
def test_a_verdict_is_earned(value, error, test, expected):
    board = chapter("scoreboard")
    ours = Estimate.around(value, error)
    assert board.verdict(board.Claim("A claim", PAPER, ours, **test))[2:] == expected
