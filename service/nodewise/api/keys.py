"""Bearer keys. Only their digests are compared, kept or stored."""

import hashlib
from collections.abc import Iterable

from pydantic import SecretStr

ANONYMOUS = ""


class Keys:
    def __init__(self, keys: Iterable[SecretStr]) -> None:
        self._owners = {_digest(key.get_secret_value().encode()) for key in keys}

    def owner(self, path: str, authorization: bytes) -> str | None:
        """Who is asking; None if the path needs a key and this is not one."""
        if not self._owners or path.lstrip("/").partition("/")[0] not in ("v1", "metrics"):
            return ANONYMOUS
        scheme, _, key = authorization.partition(b" ")
        owner = _digest(key.strip())
        return owner if scheme.lower() == b"bearer" and owner in self._owners else None


def _digest(key: bytes) -> str:
    return hashlib.sha256(b"nodewise key " + key).hexdigest()
