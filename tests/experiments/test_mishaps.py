import pytest

from benchmarks.mishaps import mishaps

pytestmark = pytest.mark.slow


def test_mishaps_in_random_order_break_no_rule_and_end_in_the_same_report():
    seen = mishaps(seed=0, rounds=1, plain=True)
    wanted = ["SIGKILL", "SIGTERM", "mends refused", "stops at the cap", "stops for an outage"]
    assert all(seen[event] for event in wanted), seen
