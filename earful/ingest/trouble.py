"""What can go wrong with a service, sorted by how long to wait before trying again.

A message is shown by `earful status`: one line that says what is wrong and what to do.
"""

from earful.errors import EarfulError


class Trouble(EarfulError):
    """The service is failing, and is likely to recover."""

    first, longest = 5.0, 320.0

    def __init__(self, message: str, wait: float | None = None) -> None:
        """`wait` is the number of seconds that the service asked for, if it did."""
        super().__init__(message)
        self.wait = wait

    def pause(self, failures: int) -> float:
        """Seconds to wait after this many failures in a row."""
        return self._back_off(failures) if self.wait is None else self.wait

    def _back_off(self, failures: int) -> float:
        return min(self.first * 2.0 ** min(failures - 1, 20), self.longest)


class Dropped(Trouble):
    """The connection failed, closed or fell silent. The first new try comes at once."""

    def _back_off(self, failures: int) -> float:
        return min(0.25 * (failures - 1), 16.0)


class Silent(Dropped):
    """No answer came in time. Unlike other drops, the first one is already reported."""


class Limited(Trouble):
    """Too many requests."""

    first, longest = 60.0, 960.0


class Refused(Trouble):
    """Only a person can put it right. earful tries now and then, to notice when that is done."""

    first = longest = 900.0
