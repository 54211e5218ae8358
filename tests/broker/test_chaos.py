import pytest

from tests.support.chaos import run as chaos


@pytest.mark.kafka
@pytest.mark.timeout(600)
def test_counts_stay_exact_through_every_kind_of_fault():
    found = chaos.run(20_000, chaos.SHORT)
    assert found == dict.fromkeys(found, 0)
