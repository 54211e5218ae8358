"""Errors, sorted by what the caller does next."""


class EarfulError(Exception):
    """Something the user can put right. The message is one line that says how."""


class BadRecord(EarfulError):
    """One record cannot be used: set it aside and carry on."""


class Stopped(Exception):
    """Asked to stop while waiting. The work in hand was not acknowledged, so it will come again."""


class Outage(EarfulError):
    """The broker does not answer. Try the same again later."""
