"""Addresses to listen on."""

import errno
import ipaddress
import socket

from earful.errors import EarfulError


def as_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    """None for a name."""
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    return address.is_loopback if (address := as_address(host)) else host == "localhost"


def listen(host: str, port: int, or_any: bool = False) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        if or_any and error.errno == errno.EADDRINUSE:
            return listen(host, 0)
        reason = (error.strerror or "").partition(" (")[0]
        if error.errno in (errno.EADDRINUSE, errno.EACCES):
            raise EarfulError(
                f"Cannot use port {port}: {reason}. Choose another with --port."
            ) from None
        raise EarfulError(f"Cannot listen on {host}: {reason}.") from None
    # Otherwise each answer's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
