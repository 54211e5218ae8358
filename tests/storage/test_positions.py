import pytest
from msgspec.structs import replace

from earful.storage.write import offsets
from earful.storage.write.offsets import Partition, Position, Receipt

PART, FIRST = Partition("t", 0), Position("id", 0, seen_end=5)


@pytest.fixture
def position(engine):
    def read():
        with engine.connect() as connection:
            return offsets.read_positions(connection, PART.topic)[PART]

    with engine.begin() as connection:
        offsets.add_positions(connection, {PART: FIRST})
    return read


def test_a_frozen_worker_does_not_hold_up_a_publisher(engine, position, monkeypatch):
    monkeypatch.setattr(offsets, "FROZEN_SECONDS", 0.5)
    with engine.connect() as frozen:
        offsets.move_position(frozen, PART, FIRST, replace(FIRST, checked=5), set())
        monkeypatch.undo()
        with engine.begin() as connection:
            connection.exec_driver_sql("SET LOCAL lock_timeout = '60s'")
            offsets.note_published(connection, PART, FIRST, range(5, 8))
        frozen.invalidate()
    assert position() == replace(FIRST, seen_end=8)


def test_a_cut_keeps_the_old_end_and_writers_from_before_a_rewind_change_nothing(engine, position):
    with engine.begin() as connection:
        for span in (range(5, 7), range(3, 5), range(7, 9)):
            offsets.note_published(connection, PART, FIRST, span)
    cut = position()
    assert cut == replace(FIRST, cut_at=3)
    rewound = replace(FIRST, seen_end=4, rewinds=1)
    with engine.begin() as connection:
        assert not offsets.move_position(connection, PART, FIRST, rewound, set())
        assert offsets.move_position(connection, PART, cut, rewound, set())
        assert not offsets.move_position(connection, PART, FIRST, replace(FIRST, checked=5), set())
        offsets.note_published(connection, PART, FIRST, range(4, 20))
    assert position() == rewound


def test_a_rewind_keeps_the_receipts_that_its_audit_had_not_read(engine, position):
    read, late = Receipt(1, 11), Receipt(2, 22)
    with engine.begin() as connection:
        offsets.add_receipts(connection, [(PART, read), (PART, late)])
        offsets.move_position(connection, PART, FIRST, replace(FIRST, rewinds=1), {read})
        assert offsets.read_receipts(connection, PART.topic) == {PART: {late}}
