# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A plain CUDA or HIP program, which shares nothing with gpulink-load. It prints JSON.

plain.py cuda|hip           the PCI addresses of the GPUs
plain.py cuda|hip ADDRESS   the bytes per second from the host to that GPU
"""

import contextlib
import ctypes
import json
import os
import statistics
import sys
from ctypes import byref, c_float, c_int, c_size_t, c_void_p
from pathlib import Path

NO_DEVICE = 100
RUNS, COPIES = 5, 16
HIP_NAMES = [f"libamdhip64.so{version}" for version in ("", ".7", ".6", ".5")]
LIBRARIES = {
    "cuda": ["libcuda.so.1"],
    "hip": [*HIP_NAMES, *(f"/opt/rocm/lib/{name}" for name in HIP_NAMES)],
}


class Absent(Exception):
    pass


class Runtime:
    def __init__(self, name):
        self.is_cuda = name == "cuda"
        for path in LIBRARIES[name]:
            with contextlib.suppress(OSError):
                self.library = ctypes.CDLL(path)
                return
        raise Absent

    def call(self, cuda_name, hip_name, *arguments):
        name = cuda_name if self.is_cuda else hip_name
        error = getattr(self.library, name)(*arguments) if name else 0
        if error == NO_DEVICE:
            raise Absent
        if error:
            sys.exit(f"{name} failed with error {error}.")

    def get(self, kind, cuda_name, hip_name, *arguments):
        """For a call whose first argument takes the result."""
        result = kind()
        self.call(cuda_name, hip_name, byref(result), *arguments)
        return result


def addresses(runtime):
    runtime.call("cuInit", None, 0)
    found = []
    for device in range(runtime.get(c_int, "cuDeviceGetCount", "hipGetDeviceCount").value):
        text = ctypes.create_string_buffer(32)
        runtime.call("cuDeviceGetPCIBusId", "hipDeviceGetPCIBusId", text, len(text), device)
        found.append(text.value.decode().lower())
    return found


def run_near(address):
    """Memory comes from the NUMA node that a thread runs on."""
    with contextlib.suppress(OSError, ValueError):
        spans = Path(f"/sys/bus/pci/devices/{address}/local_cpulist").read_text().split(",")
        bounds = [[int(bound) for bound in span.split("-")] for span in spans]
        os.sched_setaffinity(0, {cpu for each in bounds for cpu in range(each[0], each[-1] + 1)})


def host_to_gpu(runtime, address):
    run_near(address)
    device = addresses(runtime).index(address)
    context = runtime.get(c_void_p, "cuDevicePrimaryCtxRetain", None, device)
    runtime.call("cuCtxSetCurrent", "hipSetDevice", context if runtime.is_cuda else device)

    total = c_size_t()
    runtime.get(c_size_t, "cuMemGetInfo_v2", "hipMemGetInfo", byref(total))
    size = c_size_t(min(total.value // 64, 256 << 20))
    gpu = runtime.get(c_void_p, "cuMemAlloc_v2", "hipMalloc", size)
    host = runtime.get(c_void_p, "cuMemHostAlloc", "hipHostMalloc", size, 0)
    ctypes.memset(host, 0x5A, size.value)
    stream = runtime.get(c_void_p, "cuStreamCreate", "hipStreamCreateWithFlags", 0)
    start, end = (
        runtime.get(c_void_p, "cuEventCreate", "hipEventCreateWithFlags", 0) for _ in range(2)
    )

    rates = []
    for _ in range(1 + RUNS):
        runtime.call("cuEventRecord", "hipEventRecord", start, stream)
        for _ in range(COPIES):
            runtime.call("cuMemcpyHtoDAsync_v2", "hipMemcpyHtoDAsync", gpu, host, size, stream)
        runtime.call("cuEventRecord", "hipEventRecord", end, stream)
        runtime.call("cuEventSynchronize", "hipEventSynchronize", end)
        elapsed = runtime.get(c_float, "cuEventElapsedTime", "hipEventElapsedTime", start, end)
        rates.append(COPIES * size.value / (elapsed.value / 1e3))
    return statistics.median(rates[1:])


def main(name, address=None):
    # The same engine as the load's, so that only the programs differ.
    os.environ["HSA_ENABLE_SDMA"] = "0"
    if address:
        return host_to_gpu(Runtime(name), address)
    try:
        return addresses(Runtime(name))
    except Absent:
        return []


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
