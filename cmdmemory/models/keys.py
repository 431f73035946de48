import hashlib


def key_of(*parts: object) -> str:
    """A short stand-in for texts that are too long for PostgreSQL to index."""
    return hashlib.blake2b("\0".join(map(str, parts)).encode(), digest_size=16).hexdigest()
