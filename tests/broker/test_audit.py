"""The audit's logic, on a log that is a list."""

from itertools import count, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from earful.broker.audit import Extent, audit, entry
from earful.storage.write.offsets import Partition, Position


class World:
    def __init__(self):
        # None is a marker, an aborted message, or one that compaction removed.
        self.log, self.start, self.topic_id = [], 0, "first"
        self.position, self.receipts = Position(self.topic_id, 0), set()
        self.stored, self.reread, self.losses = set(), [], []
        self._names = count()

    def publish(self, number):
        for _ in range(number):
            payload = b"%d" % next(self._names)
            self.log.append(entry(Partition("t", 0), len(self.log), 1.5, payload))

    def gap(self, number):
        self.log += [None] * number

    def deliver(self, low=0, high=None):
        for item in filter(None, self.log[max(low, self.start) : high]):
            self.stored.add(item.payload)
            self.receipts.add(item.receipt)

    def cut(self, number):
        del self.log[max(self.start, len(self.log) - number) :]

    def expire(self, number):
        self.start = min(len(self.log), self.start + number)

    def recreate(self, _=None):
        self.log, self.start, self.topic_id = [], 0, self.topic_id + "'"

    def _read(self, first, wanted, limit):
        assert self.start <= first
        assert limit <= len(self.log)
        limit = min(limit, wanted + 4)
        return list(filter(None, self.log[first:limit])), limit

    def step(self, due):
        extent = Extent(self.topic_id, self.start, len(self.log), len(self.log))
        old = self.position
        self.position, missed, loss = audit(old, self.receipts, extent, self._read, due, 3)
        self.reread += [item.receipt.offset for item in missed]
        self.stored |= {item.payload for item in missed}
        self.losses += [loss] if loss else []
        if self.position.rewinds > old.rewinds:
            self.receipts = set()
        self.receipts = {r for r in self.receipts if r.offset >= self.position.checked}
        return self.position != old

    def settle(self, due=10**6):
        assert not all(self.step(due) for _ in range(1000))


@pytest.fixture
def world():
    """Twelve messages, each stored and audited in its turn."""
    world = World()
    for offset in range(12):
        world.publish(1)
        world.deliver(offset)
        world.settle()
    assert (world.position.checked, world.reread, world.losses) == (12, [], [])
    return world


def test_a_hole_is_read_again_but_gaps_and_messages_on_their_way_are_not(world):
    world.publish(2)
    world.gap(9)
    world.publish(3)
    world.deliver(13, 24)
    world.settle(due=24)
    assert (world.position.checked, world.reread, world.losses) == (24, [12], [])


@pytest.mark.parametrize("refill", [0, 1, 2, 5])
def test_a_cut_is_noticed_however_far_it_was_refilled_and_read(world, refill):
    world.cut(2)
    world.publish(refill)
    world.deliver(12)
    world.settle()
    assert {item.payload for item in world.log} <= world.stored
    assert world.losses == [("cut", 0)]
    assert min(world.reread, default=10) >= 6


def test_a_cut_among_messages_that_were_stored_since_the_last_audit_is_noticed(world):
    world.publish(3)
    world.deliver(12)
    world.cut(2)
    world.publish(4)
    world.deliver(15)
    world.settle()
    assert {item.payload for item in world.log} <= world.stored
    assert world.losses == [("cut", 0)]


@pytest.mark.parametrize(
    ("harm", "number", "loss"),
    [
        ("expire", 17, ("expired", 3)),
        ("cut", 4, ("cut", 4)),
        ("cut", 9, ("cut", 5)),
        ("recreate", None, ("recreated", 5)),
    ],
)
def test_a_loss_is_reported_once_with_its_size(world, harm, number, loss):
    world.publish(7)
    world.step(due=0)
    world.deliver(12, 14)
    getattr(world, harm)(number)
    world.settle()
    assert world.losses == [loss]


def test_messages_published_after_an_unseen_refill_are_not_reported_as_lost(world):
    world.cut(2)
    world.publish(4)
    world.position = replace(world.position, seen_end=14)  # as the publisher of the last one does
    world.settle()
    assert (len(world.stored), world.losses) == (16, [("cut", 0)])


def test_expiry_and_compaction_of_what_was_stored_are_no_loss(world):
    world.publish(2)
    world.log[11] = None
    world.settle()
    world.expire(14)
    world.settle()
    assert (world.position.checked, len(world.stored), world.losses) == (14, 14, [])


def test_checkpoints_stay_few_and_reach_far_back():
    world = World()
    for offset in range(2000):
        world.publish(1)
        world.step(due=offset + 1)
    ages = [1999 - point.offset for point in world.position.checkpoints]
    assert len(ages) < 15
    assert all(older <= 4 * newer + 4 for older, newer in pairwise(ages))


ACTIONS = ["publish", "publish", "gap", "deliver", "step", "settle", "cut", "expire", "recreate"]


@settings(max_examples=500)
@given(st.lists(st.tuples(st.sampled_from(ACTIONS), st.integers(0, 12)), min_size=8, max_size=40))
def test_whatever_happens_all_that_the_log_holds_is_stored_in_the_end(actions):
    world = World()
    for name, number in actions:
        getattr(world, name)(number)
    world.settle()
    assert world.position.checked == len(world.log)
    assert {item.payload for item in world.log[world.start :] if item} <= world.stored
    if not {"cut", "expire", "recreate"} & dict(actions).keys():
        assert world.losses == []
