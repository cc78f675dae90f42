"""Makes JAX's cache of compiled programs safe for several commands at once.

JAX writes an entry in place and never replaces one. So another command could read half of it or write into it, and
what a kill or a full disk left would draw a warning from every later run. It has no public hook for this.
"""

from pathlib import Path

from jax._src import lru_cache

from jaxdocmt.files.atomic import drafted

_put_in_place = lru_cache.LRUCache.put


def write_entries_whole() -> None:
    setattr(lru_cache.LRUCache, "put", _put)  # noqa: B010


def _put(cache: lru_cache.LRUCache, key: str, value: bytes) -> None:
    if cache.eviction_enabled or "://" in str(cache.path):  # JAX then takes a lock, or a bucket takes whole files.
        _put_in_place(cache, key, value)
        return
    with drafted(Path(cache.path, key + lru_cache._CACHE_SUFFIX)) as draft:
        draft.write_bytes(value)
