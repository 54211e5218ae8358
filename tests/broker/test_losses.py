"""A loss is reported once, and never with a message that was stored or that Kafka still holds."""

import os
from random import Random

import pytest

from earful.workers import auditor
from tests.broker.simulation import Simulation

FAULTS = ["cut", "cut", "recreate", "expire"]
ROUTINE = ["publish", "produce", "fetch", *3 * ["consume", "audit"]]


@pytest.fixture
def world(engine, monkeypatch):
    monkeypatch.setattr(auditor, "RECHECK_SECONDS", -1)
    return Simulation(engine)


def test_a_loss_has_its_size_although_new_messages_have_taken_the_offsets(world):
    for fault, loss in (("cut", ("cut", 3)), ("recreate", ("recreated", 4))):
        world.reset()
        world.publish(6)
        world.consume(2)
        getattr(world, fault)(3)
        world.publish(8)
        world.settle()
        assert world.losses() == [loss]
        assert world.lost() == loss[1]


def test_what_is_stored_during_the_audit_or_was_in_hand_is_not_lost(world):
    world.publish(9)
    world.once("describe", lambda: (world.consume(4), world.fetch(3), world.recreate()))
    for _ in range(3):
        world.audit()
    assert world.losses() == []
    world.settle()
    assert world.losses() == [("recreated", 2)]


def test_a_second_fault_does_not_count_what_a_rewind_was_reading_again(world):
    world.publish(8)
    world.consume()
    world.cut(1)
    while not world.losses():
        world.audit()
    world.recreate()
    world.settle()
    assert world.losses() == [("cut", 0), ("recreated", 0)]


def test_a_cut_in_the_middle_of_an_audit_is_reported_once(world):
    world.publish(4)
    world.settle()
    world.publish(4)
    world.consume()
    world.once("read", lambda: (world.cut(6), world.produce(3)))
    world.audit()
    world.settle()
    assert world.losses() == [("cut", 0)]


def test_the_offsets_of_a_new_topic_are_not_taken_for_the_old_one(world):
    for action, moment in (("publish", "send"), ("audit", "list offsets"), ("audit", "read")):
        world.reset()
        world.publish()
        world.consume()
        world.once(moment, lambda: (world.recreate(), world.produce(5)))
        getattr(world, action)()
        world.audit()
        world.audit()
        world.settle()
        assert world.losses() == [("recreated", 0)]


def test_a_message_from_before_a_loss_that_is_stored_late_is_no_new_cut(world):
    world.publish(3)
    world.consume()
    world.consumer.next = 0
    world.fetch(3)
    world.recreate()
    while not world.losses():
        world.audit()
    world.settle()
    assert world.losses() == [("recreated", 0)]


def _interleave(world, random, faults, monkeypatch):
    def act(depth):
        is_fault = faults and random.random() < 0.12
        name = faults.pop() if is_fault else random.choice(ROUTINE)
        monkeypatch.setattr(auditor, "OVERDUE_SECONDS", random.choice([-1, 99]))
        outer, world.meanwhile = world.meanwhile, lambda _: interrupt(depth + 1)
        getattr(world, name)(random.randint(1, 3 if name == "publish" else 8))
        world.meanwhile = outer

    def interrupt(depth):
        if depth < 3 and random.random() < 0.06:
            for _ in range(random.randint(1, 5)):
                act(depth)

    while faults or random.random() < 0.7:
        act(0)
    monkeypatch.setattr(auditor, "OVERDUE_SECONDS", -1)


def test_no_interleaving_reports_more_than_was_lost(world, monkeypatch):
    for seed in range(int(os.getenv("TEST_SEEDS", 20))):
        random, faults = Random(seed), 1 + seed % 3
        world.reset()
        _interleave(world, random, random.choices(FAULTS, k=faults), monkeypatch)
        world.settle()
        assert world.cluster.held() <= world.stored, seed
        assert sum(messages for _, messages in world.losses()) <= world.lost(), seed
        assert len(world.losses()) <= faults, seed
