"""Requests to a service: retries, rate limits, and failures put into words."""

import json
import time
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cached_property
from itertools import count
from typing import Any, ClassVar, TypeVar

import httpx

from earful.ingest.connector import Connector, Feed, OptionsT
from earful.ingest.fields import as_time, dig, listed
from earful.ingest.trouble import Dropped, Limited, Refused, Silent, Trouble

T = TypeVar("T")

USER_AGENT = "earful"
LARGEST_REPLY = 20_000_000
# A whole reply may take this many times `timeout_seconds`.
SLOWEST_REPLY = 10
# A failed request is tried this often, so that a poll of many pages need not start again.
TRIES = 5
LONGEST_WAIT = 86_400.0
COMPRESSIONS = ("gzip", "deflate", "br", "zstd")


@dataclass
class Reply:
    status: int
    headers: httpx.Headers
    body: bytes
    # The status of each redirect, and the address at which the request ended.
    redirects: list[int]
    url: httpx.URL

    @cached_property
    def json(self) -> Any:
        """The parsed body, or None if it is not JSON."""
        try:
            return json.loads(self.body)  # faster parsers refuse a lone surrogate
        except (ValueError, RecursionError):
            return None

    def summary(self) -> str:
        """The status, with the service's own explanation wherever it usually puts one."""
        places = [*listed(dig(self.json, "errors"))[:1], dig(self.json, "error"), self.json]
        keys = ("message", "detail", "error_description", "title", "error")
        found = (dig(place, key) for place in places for key in keys)
        words = next((words for words in found if words and isinstance(words, str)), None)
        return f"{self.status}: {words.rstrip('.')}" if words else str(self.status)


def _seconds_until(value: str) -> float | None:
    """Services give seconds to wait, an epoch, an ISO 8601 time or an HTTP date."""
    with suppress(ValueError):
        number = float(value)
        return number - time.time() if number > 1e9 else number
    moment = as_time(value)
    with suppress(ValueError):
        moment = moment or as_time(parsedate_to_datetime(value))
    return moment.timestamp() - time.time() if moment else None


def asked_wait(headers: Mapping[str, str], limited: bool = False) -> float | None:
    """The seconds that the headers ask a client to wait, if any. `limited` is for a 429."""
    value = headers.get("retry-after")
    for prefix in ("x-rate-limit-", "x-ratelimit-"):
        if headers.get(prefix + "remaining", "0" if limited else None) == "0":
            value = value or headers.get(prefix + "reset")
    seconds = _seconds_until(value) if value else None
    # A time in the past only means that the clocks differ, so it is ignored.
    return min(seconds + 1, LONGEST_WAIT) if seconds is not None and seconds >= 0 else None


class HttpConnector(Connector[OptionsT]):
    # The service's name in messages.
    service: ClassVar[str] = "The service"
    # What to do about a 401 or 403.
    key_advice: ClassVar[str] = "Check the source's settings."
    # The least number of seconds between two requests to one path.
    pace: ClassVar[float] = 0.0

    def __init__(self, options: OptionsT, feed: Feed) -> None:
        super().__init__(options, feed)
        self._client = httpx.Client(
            timeout=options.timeout_seconds,
            headers={"User-Agent": USER_AGENT, "Accept-Encoding": "gzip, deflate"},
            max_redirects=5,
            event_hooks={"response": [self._bound]},
        )
        # By path, since each endpoint may have a limit of its own.
        self._not_before: dict[str, float] = {}

    def close(self) -> None:
        self._client.close()

    def _bound(self, response: httpx.Response) -> None:
        """Keeps httpx from reading or unpacking without limit, before `receive` can count."""
        if response.has_redirect_location:
            response.close()
            response.stream, response.is_closed = httpx.ByteStream(b""), False
        # One layer of gzip grows a chunk a thousandfold at most. Two, or other methods, far more.
        named = response.headers.get_list("content-encoding", split_commas=True)
        layers = [name.lower() for name in named if name.lower() in COMPRESSIONS]
        if layers not in ([], ["gzip"], ["deflate"]):
            raise Refused(
                f"{self.service} compressed its reply in a way that earful did not ask for "
                f"({', '.join(layers[:5])}). Check the address."
            )

    def token(self) -> str | None:
        """The bearer token, asked for before each request."""
        return None

    def explain(self, reply: Reply) -> Trouble:
        """What a failed request means. Override it for what is particular to a service."""
        said = f"({reply.summary()})"
        wait = asked_wait(reply.headers, limited=reply.status == 429)
        if reply.status == 429:
            return Limited(f"{self.service} limits the rate of requests {said}. Waiting.", wait)
        if reply.status >= 500 or reply.status == 408:
            return Trouble(f"{self.service} is failing {said}. Trying again.", wait)
        if reply.status in (401, 403):
            return Refused(f"{self.service} refused access {said}. {self.key_advice}")
        return Refused(f"{self.service} refused the request {said}. Check the source's settings.")

    def request(self, url: str, accept: Container[int] = (), **how: Any) -> Reply:
        """A reply with a status of 2xx or in `accept`. `how` is as for `stream`."""
        return self._retrying(lambda: self._once(url, accept, how))

    def request_json(
        self, url: str, shape: type = dict, accept: Container[int] = (), **how: Any
    ) -> Reply:
        """As `request`, where a 2xx that is not JSON of this shape is a failure too."""

        def attempt() -> Reply:
            reply = self._once(url, accept, how)
            if reply.status not in accept and not isinstance(reply.json, shape):
                raise Trouble(f"{self.service} did not answer in its usual JSON. Trying again.")
            return reply

        return self._retrying(attempt)

    @contextmanager
    def stream(
        self, url: str, method: str = "GET", signed: bool = True, **how: Any
    ) -> Iterator[httpx.Response]:
        """One try, with the body unread. `how` is passed to httpx."""
        if signed and (token := self.token()):
            how["headers"] = {"Authorization": f"Bearer {token}", **how.get("headers", {})}
        try:
            with self._client.stream(method, url, **how) as response:
                yield response
        except httpx.TimeoutException:
            raise Silent(f"{self.service} is not answering. Trying again.") from None
        except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.TooManyRedirects) as error:
            problem = f"{self.service} has an unusable address ({type(error).__name__})."
            raise Refused(f"{problem} Check the source's settings.") from None
        except httpx.HTTPError as error:
            problem = f"The connection failed ({str(error).rstrip('.') or type(error).__name__})."
            raise Dropped(f"{problem} If this lasts, check the network and the address.") from None

    def receive(self, response: httpx.Response) -> Reply:
        body = bytearray()
        deadline = time.monotonic() + SLOWEST_REPLY * self.options.timeout_seconds
        for chunk in response.iter_bytes():
            if len(body) + len(chunk) > LARGEST_REPLY:
                size = f"{LARGEST_REPLY // 1_000_000} MB"
                raise Refused(f"{self.service} sent more than {size}. Check the address.")
            body += chunk
            if time.monotonic() > deadline:
                raise Trouble(f"{self.service} answers too slowly. Trying again.")
        redirects = [earlier.status_code for earlier in response.history]
        return Reply(response.status_code, response.headers, bytes(body), redirects, response.url)

    def _once(self, url: str, accept: Container[int], how: dict[str, Any]) -> Reply:
        path = url.partition("?")[0]
        if (early := self._not_before.pop(path, 0) - time.monotonic()) > 0:
            self.feed.sleep(early)
        with self.stream(url, **how) as response:
            reply = self.receive(response)
        if not response.is_success and reply.status not in accept:
            raise self.explain(reply)
        if pause := asked_wait(reply.headers) or self.pace:
            self._not_before[path] = time.monotonic() + pause
        return reply

    def _retrying(self, attempt: Callable[[], T]) -> T:
        for failures in count(1):
            try:
                return attempt()
            except Trouble as trouble:
                if isinstance(trouble, Refused) or failures == TRIES:
                    raise
                self.feed.wait_out(trouble, failures)
        raise AssertionError
