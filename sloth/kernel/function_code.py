"""A digest of a function's class and of all in the libraries that it uses, which a rebuilt jar leaves unchanged."""

import hashlib
import re
import struct
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from sloth.kernel_client.messages import Artifact

_UTF8, _LONG, _DOUBLE = 1, 5, 6
_CONSTANT_BYTES = {3: 4, 4: 4, 5: 8, 6: 8, 7: 2, 8: 2, 15: 3, 16: 2, 19: 2, 20: 2}
"""By tag. Every other kind of constant has four."""
_IN_A_SIGNATURE = re.compile(r"L([\w/$]+)[;<]")
_MAX_KNOWN = 1000

_known: dict[tuple[str, ...], str] = {}


def digest_of_code(class_name: str, libraries: Sequence[Artifact]) -> str:
    """It follows the classes and the files that a class names, and so misses a name that is put together."""
    key = (class_name, *(library.digest + library.path for library in libraries))
    if key not in _known:
        if len(_known) >= _MAX_KNOWN:
            _known.clear()
        _known[key] = _digest(class_name, libraries)
    return _known[key]


def _digest(class_name: str, libraries: Sequence[Artifact]) -> str:
    with ExitStack() as stack:
        jars = [stack.enter_context(zipfile.ZipFile(library.path)) for library in libraries]
        holders = {name: jar for jar in reversed(jars) for name in jar.namelist() if not name.endswith("/")}
        sums: dict[str, tuple[int, int]] = {}
        left = [f"{class_name.replace('.', '/')}.class"]
        while left:
            if (name := left.pop()) in holders and name not in sums:
                entry = holders[name].getinfo(name)
                sums[name] = entry.CRC, entry.file_size
                if name.endswith(".class"):
                    left += _named_in(holders[name].read(name), name.rpartition("/")[0])
    return hashlib.sha256(repr(sorted(sums.items())).encode()).hexdigest()[:24]


def _named_in(code: bytes, package: str) -> Iterator[str]:
    for text in _texts(code):
        yield from (text.lstrip("/"), f"{package}/{text}", f"{text.replace('.', '/')}.class")
        yield from (f"{name}.class" for name in _IN_A_SIGNATURE.findall(text))


def _texts(code: bytes) -> Iterator[str]:
    """Those of a class file's constant pool. A damaged file gives some, and is Java's to refuse."""
    left, at = int.from_bytes(code[8:10]) - 1, 10
    while left > 0 and at + 3 <= len(code):
        tag, length = struct.unpack_from(">BH", code, at)
        if tag == _UTF8:
            yield code[at + 3 : at + 3 + length].decode(errors="replace")
        at += 3 + length if tag == _UTF8 else 1 + _CONSTANT_BYTES.get(tag, 4)
        left -= 2 if tag in (_LONG, _DOUBLE) else 1
