# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Stand-ins for libcuda.so.1 and libamdhip64.so, whose copies run on a simulated node.

    with Runtimes(node) as runtimes:
        runtimes.corrupt(0, 1)
        subprocess.run(..., env=os.environ | runtimes.environment)

The faults of links are those of copies.Copies, and the node's own. The counters move at least once
a second, and before a program exits. Hold `lock` to change the node while one runs.
"""

import hashlib
import socketserver
import tempfile
import threading
from pathlib import Path
from socket import SOCK_SEQPACKET

from ..copies import HOST, Copies
from ..nvidia import standin
from .session import MEMORY, Fate, Session, Trap

SOURCES = Path(__file__).parent
# What a runtime-only installation has comes first.
NAMES = {
    "cuda": ["libcuda.so.1"],
    "hip": ["libamdhip64.so.6", "libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.5"],
}

__all__ = ["HOST", "MEMORY", "Runtimes"]


def library(runtime):
    core = b"".join(path.read_bytes() for path in sorted(SOURCES.glob("core.[ch]")))
    options = f"-DCORE={hashlib.sha256(core).hexdigest()}", "-Wno-unused-parameter"
    return standin.compiled(SOURCES / f"{runtime}.c", *options, str(SOURCES / "core.c"))


class Handler(socketserver.BaseRequestHandler):
    def handle(self):
        runtimes = self.server.runtimes
        session = Session(runtimes)
        try:
            while request := self.request.recv(256):
                with runtimes.lock:
                    answer = session.answer(*request.decode().split())
                self.request.send(answer.encode())
        except ConnectionError:
            pass
        finally:
            with runtimes.lock:
                session.close()


class Server(socketserver.ThreadingUnixStreamServer):
    socket_type = SOCK_SEQPACKET
    daemon_threads = True


class Runtimes(Copies):
    def __init__(self, node):
        super().__init__(node)
        self.lock = threading.RLock()
        self.copying = threading.Event()  # Set once a program is past setting up.
        self.sessions = set()
        self.pinned = {}  # For each GPU, the NUMA nodes that its host buffer asked for.
        self.traps = []
        self.taken = {}
        self.memory = {}
        self.can_pin = True
        self.start_error = 0

    def __enter__(self):
        self._directory = tempfile.TemporaryDirectory(prefix="gpulink-runtimes-")
        self.directory = Path(self._directory.name)
        for runtime in NAMES:
            self._install(runtime, library(runtime))
        self._server = Server(str(self.directory / "socket"), Handler)
        self._server.runtimes = self
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.01,))
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._thread.join()
        self._server.server_close()
        with self.lock:
            for session in list(self.sessions):
                session.close()
        self._directory.cleanup()

    def _install(self, runtime, content):
        """Under every name, so that no real library of this machine is found."""
        first, *others = (self.directory / name for name in NAMES[runtime])
        first.write_bytes(content)
        for path in others:
            path.unlink(missing_ok=True)
            path.symlink_to(first)

    @property
    def environment(self):
        """It keeps the stand-in for NVML on the library path."""
        nvml = getattr(self.node, "environment", {}) if self.node.presentation else {}
        paths = filter(None, [str(self.directory), nvml.get("LD_LIBRARY_PATH")])
        return {
            "LD_LIBRARY_PATH": ":".join(paths),
            "RUNTIME_STANDIN_SOCKET": str(self.directory / "socket"),
        }

    # Faults. Without `b`, one of copies hits all that `a` takes part in, in either direction.

    def remove_library(self):
        """Empty files take their place, since the machine may have real ones."""
        for runtime in NAMES:
            self._install(runtime, b"")

    def fail_start(self, error):
        self.start_error = error

    def hold_memory(self, gpu, share=0.5, partition=0):
        """Another process has that share of it."""
        self.taken[self.node.gpu(gpu), partition] = share

    def set_memory(self, gpu, size):
        self.memory[self.node.gpu(gpu)] = size

    def exhaust_memory(self, gpu):
        """Too little is free for a buffer, and nobody else has any."""
        self.set_memory(gpu, 1 << 19)

    def refuse_pinning(self):
        self.can_pin = False

    def _trap(self, fate, a, b, **options):
        ends = {self.end(end) for end in (a, b) if end is not None}
        self.traps.append(Trap(ends, fate, **options))

    def corrupt(self, a, b=None, *, rarely=False):
        """One byte of one copy in each run of them. If `rarely`, never that of the last copy."""
        self._trap(Fate.CORRUPTS, a, b, midway=rarely)

    def drop_data(self, a, b=None):
        """Copies take their time, and leave the destination as it was."""
        self._trap(Fate.DROPS_DATA, a, b, midway=False)

    def lose(self, a, b=None, *, then=None):
        """In the midst of copying. `then()` may do to the node what the daemon should see."""
        self._trap(Fate.LOSES_GPU, a, b, then=then)

    def hang(self, a, b=None, *, blocks=False, then=None):
        """In the midst of copying, an event never completes, or else a call `blocks`."""
        self._trap(Fate.BLOCKS if blocks else Fate.NEVER_ENDS, a, b, then=then)
