# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What a node consists of, as its presentations see it: a map from path to Entry."""

import enum
import functools
import posixpath
from typing import NamedTuple

# The owner of what the PCI core or the rest of the kernel makes. Other owners are a PCI address
# (there while that device is bound) and a driver's name (there while that driver is loaded).
KERNEL = "kernel"
# The owner of what has to take the place of the kernel's own file in a guest.
SIMULATOR = ""
FOREVER = float("inf")


class Kind(enum.IntEnum):
    FILE = 1
    DIRECTORY = 2
    LINK = 3


class Entry(NamedTuple):
    kind: Kind
    owner: str
    data: bytes = b""
    target: str = ""
    errno: int = 0
    kernel_reader_errno: int = 0
    delay: float = 0
    # Readers take a change of this entry to mean that the others are ready.
    announces: bool = False


def file(owner, content, **fields):
    """Bytes are served as they are; anything else as one line of text."""
    data = content if isinstance(content, bytes) else f"{content}\n".encode()
    return Entry(Kind.FILE, owner, data, **fields)


def table(owner, rows, separator=" "):
    return file(owner, "".join(f"{key}{separator}{value}\n" for key, value in rows).encode())


def directory(owner):
    return Entry(Kind.DIRECTORY, owner)


def link(owner, target):
    """A symbolic link. The target, like every path here, starts at the node's root."""
    return Entry(Kind.LINK, owner, target=target, announces=True)


def under(parent, entries):
    return {f"{parent}/{name}": entry for name, entry in entries.items()}


@functools.cache
def link_text(path, target):
    """As sysfs words it: relative, and always ending in the target's own name."""
    parent, name = posixpath.split(target)
    way = posixpath.relpath(f"/{parent}", posixpath.dirname(f"/{path}"))
    return name if way == "." else f"{way}/{name}"
