# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Presents a node as a directory, for `gpulinkd --sysroot`."""

import contextlib
import os
from pathlib import Path

from .entries import FOREVER, Kind, link_text


class DirectoryPresentation:
    def __init__(self, root):
        self.root = Path(root)
        self._staging = f"{root}/.staging"
        self._kept_directories = set()
        self._hung = {}
        # Whoever runs readers can keep them from seeing half of a change.
        self.hold_readers = contextlib.nullcontext
        os.makedirs(self._staging, exist_ok=True)

    def apply(self, node, written, removed):
        """Prepare everything first, so that the visible part is only a run of renames."""
        released = {path: self._hung.pop(path) for path in self._hung.keys() & {*written, *removed}}
        order = sorted(written, key=lambda path: written[path].announces)
        root = str(self.root)
        staged = [
            (self._stage(f"{self._staging}/{number}", path, written[path]), f"{root}/{path}")
            for number, path in enumerate(order)
        ]
        in_steps = len(staged) + len(removed) + len(released) > 1
        with self.hold_readers() if in_steps else contextlib.nullcontext():
            self._show(staged, removed)
            for path, pipe in released.items():
                if path in written:
                    os.write(pipe, written[path].data[:4096])
                os.close(pipe)

    def _show(self, staged, removed):
        for path in sorted(removed, key=lambda path: not removed[path].announces):
            self._remove(path, removed[path])
        for parent in sorted({target.rpartition("/")[0] for _, target in staged}):
            os.makedirs(parent, exist_ok=True)
        for source, target in staged:
            if source:
                os.rename(source, target)
            else:
                os.makedirs(target, exist_ok=True)

    def _stage(self, source, path, entry):
        if entry.kind == Kind.DIRECTORY:
            self._kept_directories.add(path)
            return None
        if entry.kind == Kind.LINK:
            os.symlink(link_text(path, entry.target), source)
        elif entry.delay:
            if entry.delay != FOREVER:
                raise NotImplementedError("only a guest can make a read slow")
            # With a writer that stays silent, open() succeeds and read() blocks.
            os.mkfifo(source)
            self._hung[path] = os.open(source, os.O_RDWR)
        elif entry.errno:
            # Opens, fails to read even for root, and unlike a directory can replace a file.
            os.symlink(".", source)
        else:
            # open() takes three times as many system calls.
            descriptor = os.open(source, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
            try:
                if os.write(descriptor, entry.data) != len(entry.data):
                    raise OSError(f"short write to {source}")
            finally:
                os.close(descriptor)
        return source

    def _remove(self, path, entry):
        if entry.kind == Kind.DIRECTORY:
            self._kept_directories.discard(path)
        else:
            os.unlink(f"{self.root}/{path}")
            path = os.path.dirname(path)
        # The first directory that still holds something ends this.
        with contextlib.suppress(OSError):
            while path and path not in self._kept_directories:
                os.rmdir(f"{self.root}/{path}")
                path = os.path.dirname(path)

    def read_counts(self):
        raise NotImplementedError("only a guest counts reads")

    def close(self):
        while self._hung:
            os.close(self._hung.popitem()[1])
