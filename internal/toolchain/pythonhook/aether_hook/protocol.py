"""Reads aether's request, and writes events.

It uses the C modules under os and json: tests replace what is in those, and importing json takes time.
"""

import sys
from _json import encode_basestring_ascii, make_scanner

from .startup import REQUEST

# A copy of the module, which is not a module itself: pyfakefs looks through all globals for those.
posix = type(sys.implementation)(**vars(__import__("posix")))


class _ScannerSettings:
    strict = True
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


def _read_request() -> dict:
    with open(REQUEST, "rb") as file:
        return make_scanner(_ScannerSettings)(file.read().decode("utf-8"), 0)[0]


_request = _read_request()
ROOT = _request["root"]
ONLY = frozenset(_request.get("only", ()))
SKIP = frozenset(_request.get("skip", ()))
MEASURE = _request.get("measure", [])
SHARD = _request.get("shard")


def is_wanted(test: str) -> bool:
    return test not in SKIP and (not ONLY or test in ONLY)


def encode(**event: object) -> bytes:
    """Returns an event's line."""
    return (_to_json(event) + "\n").encode()


def _to_json(value: object) -> str:
    if isinstance(value, str):
        return encode_basestring_ascii(value)
    if isinstance(value, list):
        return "[%s]" % ",".join(map(_to_json, value))
    if isinstance(value, dict):
        return "{%s}" % ",".join('"%s":%s' % (key, _to_json(item)) for key, item in value.items())
    return "%d" % value


def append(path: str, data: bytes, create: bool = False) -> None:
    """Appends to a file, and ignores errors. It keeps nothing open, as tests close and count descriptors."""
    try:
        descriptor = posix.open(path, posix.O_WRONLY | posix.O_APPEND | (posix.O_CREAT if create else 0), 0o644)
        try:
            posix.write(descriptor, data)
        finally:
            posix.close(descriptor)
    except OSError:
        pass
