"""Reads and checks `Authorization: Bearer` headers."""

import hmac


def bearer_token(header: str) -> bytes | None:
    """The token as it was sent, or None for another scheme. Servers decode headers as Latin-1."""
    scheme, _, token = header.partition(" ")
    return token.encode("latin-1").strip() if scheme.lower() == "bearer" else None


def has_bearer(header: str, secret: str) -> bool:
    """Whether the header carries `secret`. The comparison takes constant time."""
    token = bearer_token(header)
    return hmac.compare_digest(token, secret.encode().strip()) if token else False
