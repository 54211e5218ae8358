"""The interface of a connector, which reads one service. earful does the delivery and retries."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Annotated, Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar

from msgspec import Meta, Struct

from earful.ingest.trouble import Trouble
from earful.types import MAX_SUBJECT

# A comment or a deletion in the public format, without `source`. earful validates it, so a
# connector need not. A comment may add `ref`, the key by which the service can be asked about it.
Item = dict[str, Any]
Cursor = dict[str, Any]

Subject = Annotated[str, Meta(min_length=1, max_length=MAX_SUBJECT)]
Seconds = Annotated[float, Meta(ge=1, le=7 * 86400)]
Days = Annotated[float, Meta(ge=0, le=36500)]
Token = Annotated[str, Meta(pattern=r"^[!-~]+\Z")]
WebAddress = Annotated[str, Meta(pattern=r"^https?://[^\s/]\S*\Z")]


class Options(Struct, forbid_unknown_fields=True, kw_only=True):
    """The keys of a `[sources.NAME]` table. A ValueError from `__post_init__` reaches the user."""

    # The subject of all the source's comments, in place of the one that the connector gives.
    subject: Subject | None = None
    poll_seconds: Seconds = 900
    # How long the service may be silent.
    timeout_seconds: Annotated[float, Meta(gt=0, le=3600)] = 30

    # The keys whose values must never be shown.
    secret: ClassVar[tuple[str, ...]] = ()

    def claim(self) -> tuple[str, str] | None:
        """A resource that only one source may use, and the advice to give if two claim it."""
        return None


class Batch(NamedTuple):
    items: Sequence[Item] = ()
    # Whether these are older comments, which are scored after live ones.
    history: bool = False
    # The ids, from `Feed.due`, that the service has now been asked about.
    checked: Sequence[str] = ()
    # An author, and the time at which the service said that it will send all their comments again.
    # Each is then given by `Feed.due` from that time on, until it has come again.
    resending: tuple[str, datetime] | None = None


class Kept(Protocol):
    id: str
    ref: str | None


class Feed:
    """The services that earful offers a connector. This base class stores and retries nothing."""

    def __init__(self, source: str) -> None:
        self.source = source

    def sleep(self, seconds: float) -> None:
        """Raises Stopped at shutdown."""
        time.sleep(seconds)

    def wait_out(self, trouble: Trouble, failures: int) -> None:
        """Reports the trouble, and returns when it is time to try again."""
        raise trouble

    def notice(self, message: str) -> None:
        """Tells the user of something that does not stop the feed, such as a gap."""

    def clear_notice(self, beginning: str) -> None:
        """Withdraws the notice if it begins with these words, once it is no longer true."""

    def kept(self, ids: Iterable[str]) -> set[str]:
        """Those of `ids` that earlier batches published, whether or not they are stored yet."""
        return set()

    def kept_authors(self, authors: Iterable[str]) -> set[str]:
        """Those of `authors` who have a published comment."""
        return set()

    def has_news(self, items: Sequence[Item]) -> bool:
        """Whether any of these comments is new or edited."""
        return bool(items)

    def due(self, before: datetime, most: int) -> Sequence[Kept]:
        """Comments published with a `ref` and last checked before then, longest ago first."""
        return []

    def spend(self, purpose: str, posts: int) -> None:
        """Records that this many posts were paid for. The count survives a restart."""

    def spent(self) -> Mapping[str, int]:
        """Posts paid for since midnight UTC, by purpose."""
        return {}


OptionsT = TypeVar("OptionsT", bound=Options)


class Connector(ABC, Generic[OptionsT]):
    options_type: ClassVar[type[Options]] = Options

    def __init__(self, options: OptionsT, feed: Feed) -> None:
        self.options = options
        self.feed = feed

    @abstractmethod
    def read(self, cursor: Cursor) -> Iterator[Batch]:
        """One poll, or one connection to a stream. May block, and may raise Trouble.

        `cursor` is a JSON object, empty at first. Change it in place just before yielding the batch
        that it covers. It is saved once the broker has the batch, and only then does `read` go on.
        Repeated comments are dropped. Yield an empty batch when the service answers with nothing.
        """

    def sample(self) -> Iterator[Batch]:
        """Some recent comments, changing nothing at the service."""
        return self.read({})

    def interval(self) -> float:
        """Seconds from the end of one `read` to the next."""
        return self.options.poll_seconds

    def close(self) -> None:
        """Called once, when earful has finished with the connector."""
