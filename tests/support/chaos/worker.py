"""A worker for chaos.py: the trivial model, slowed so that a fault finds a batch in hand."""

import asyncio
import os
import time
from typing import Any

from earful.broker.consumer import Consumer
from tests.support import trivial

SECONDS_PER_TEXT = 0.0007
_score, _handled = trivial.TrivialAnalyzer.read, Consumer._handled
_in_hand: list[asyncio.Task[bool]] = []


def slow_score(self: Any, texts: list[str], domains: list[str], source: list[str]) -> Any:
    time.sleep(SECONDS_PER_TEXT * len(texts))
    return _score(self, texts, domains, source)


async def acknowledge_first(*arguments: Any) -> bool:
    """The fault that chaos.py must catch: a batch is acknowledged as its work starts."""
    while _in_hand:
        await _in_hand.pop()
    _in_hand.append(asyncio.create_task(_handled(*arguments)))
    return True


if __name__ == "__main__":
    trivial.TrivialAnalyzer.read = slow_score
    if os.getenv("ACKNOWLEDGE_FIRST"):
        Consumer._handled = acknowledge_first
    trivial.run()
