from datetime import UTC, datetime

import feedparser
import pytest

from earful.ingest.rss import _date


@pytest.mark.parametrize(
    "clock", ["10:00:00 CEST", "03:00:00 EST", "09:00:00 +0100", "08:00:00 GMT"]
)
def test_an_entry_is_dated_in_its_own_zone(clock):
    feed = f"<rss><channel><item><pubDate>Fri, 01 Jan 2027 {clock}</pubDate></item></channel></rss>"
    assert _date(feedparser.parse(feed).entries[0]) == datetime(2027, 1, 1, 8, tzinfo=UTC)
