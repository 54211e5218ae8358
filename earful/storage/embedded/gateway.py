"""A TCP port for BI tools, in front of the embedded server's private socket."""

import asyncio
import socket
import struct
import threading
from asyncio import StreamReader, StreamWriter
from contextlib import closing, suppress
from pathlib import Path

HOST, PORT = "127.0.0.1", 8471
# Requests for TLS and for GSSAPI, which a client makes before it names its user.
ENCRYPTION = {struct.pack("!I", code) for code in (80877103, 80877104)}
ASKS_FOR_PASSWORD = struct.pack("!I", 10)
LONGEST_GREETING = 10_000
GREETING_SECONDS = 30
REFUSAL = b"SFATAL\0C28000\0Mthis port takes only logins from `earful database login`\0\0"


def _message(body: bytes) -> bytes:
    return struct.pack("!I", len(body) + 4) + body


async def _read(reader: StreamReader) -> bytes:
    (length,) = struct.unpack("!I", await reader.readexactly(4))
    if not 4 <= length <= LONGEST_GREETING:
        raise ConnectionError
    return await reader.readexactly(length - 4)


async def _copy(reader: StreamReader, writer: StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()


async def _relay(path: Path, from_client: StreamReader, to_client: StreamWriter) -> None:
    async with asyncio.timeout(GREETING_SECONDS):
        while (greeting := await _read(from_client)) in ENCRYPTION:
            to_client.write(b"N")
    from_server, to_server = await asyncio.open_unix_connection(path)
    with closing(to_server):
        to_server.write(_message(greeting))
        # "v" only settles the protocol's version.
        while (kind := await from_server.readexactly(1)) == b"v":
            to_client.write(kind + _message(await _read(from_server)))
        answer = await _read(from_server)
        # The socket lets earful's own user in without a password, so refuse such logins.
        if kind == b"R" and not answer.startswith(ASKS_FOR_PASSWORD):
            to_client.write(b"E" + _message(REFUSAL))
            return
        to_client.write(kind + _message(answer))
        await asyncio.gather(_copy(from_client, to_server), _copy(from_server, to_client))


def serve_gateway(listener: socket.socket, path: Path, stop: threading.Event) -> None:
    async def relay(reader: StreamReader, writer: StreamWriter) -> None:
        with closing(writer), suppress(OSError, EOFError, asyncio.CancelledError):
            await _relay(path, reader, writer)

    async def serve() -> None:
        with closing(await asyncio.start_server(relay, sock=listener)):
            await asyncio.to_thread(stop.wait)

    asyncio.run(serve())
