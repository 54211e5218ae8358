"""The demo's sample: comments about a product that does not exist, all of them invented."""

from datetime import datetime
from pathlib import Path

import msgspec

from earful.types import Comment

SAMPLE = Path(__file__).with_name("sample.jsonl")
NOTICE = "Demo: the Tarnwick Loop watch and every comment about it are invented."


def read_sample(now: datetime, held_back: int) -> tuple[list[Comment], list[Comment]]:
    """The history, moved in time so that it ends at `now`, and the comments still to come."""
    comments = msgspec.json.Decoder(Comment).decode_lines(SAMPLE.read_bytes())
    history, live = comments[:-held_back], comments[-held_back:]
    last = history[-1].created_at
    for comment in comments:
        assert comment.created_at and last
        comment.created_at += now - last
        comment.tags = {**(comment.tags or {}), "invented": True}
    return history, live
