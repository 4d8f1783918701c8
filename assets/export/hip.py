"""The few calls of the HIP runtime that loading, launching and timing a kernel need."""

import ctypes
import ctypes.util
import glob
import os
import re
import sys
from ctypes import POINTER, byref, c_char_p, c_float, c_int, c_size_t, c_uint, c_void_p

HOST_TO_DEVICE, DEVICE_TO_HOST = 1, 2
NOT_READY = 600
FILL_BYTES, MOST_FILLS = 256 << 20, 256

# The parameters of each function, as hip_runtime_api.h declares them. All return a hipError_t.
PROTOTYPES = {
    "hipInit": [c_uint],
    "hipSetDevice": [c_int],
    "hipMalloc": [POINTER(c_void_p), c_size_t],
    "hipFree": [c_void_p],
    "hipMemcpy": [c_void_p, c_void_p, c_size_t, c_int],
    "hipMemsetAsync": [c_void_p, c_int, c_size_t, c_void_p],
    "hipModuleLoadData": [POINTER(c_void_p), c_void_p],
    "hipModuleGetFunction": [POINTER(c_void_p), c_void_p, c_char_p],
    "hipModuleLaunchKernel": [c_void_p, *[c_uint] * 7, c_void_p, POINTER(c_void_p), POINTER(c_void_p)],
    "hipModuleLaunchCooperativeKernel": [c_void_p, *[c_uint] * 7, c_void_p, POINTER(c_void_p)],
    "hipDeviceSynchronize": [],
    "hipEventCreate": [POINTER(c_void_p)],
    "hipEventRecord": [c_void_p, c_void_p],
    "hipEventQuery": [c_void_p],
    "hipEventSynchronize": [c_void_p],
    "hipEventElapsedTime": [POINTER(c_float), c_void_p, c_void_p],
    "hipEventDestroy": [c_void_p],
}


class HipError(Exception):
    pass


def newest_first(pattern):
    return sorted(glob.glob(pattern), key=lambda path: [int(part) for part in re.findall(r"\d+", path)], reverse=True)


def library_candidates():
    """Only a development package has the plain name; runtime packages and wheels have libamdhip64.so.N."""
    roots = [os.environ[name] for name in ("ROCM_PATH", "HIP_PATH") if os.environ.get(name)]
    folders = [os.path.join(root, lib) for root in roots for lib in ("lib", "lib64")]
    folders += filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":"))
    folders += ["/opt/rocm/lib", *newest_first("/opt/rocm-*/lib")]
    folders += [os.path.join(site, package, "lib") for site in sys.path for package in ("_rocm_sdk_core", "torch")]
    for folder in folders:
        yield from newest_first(os.path.join(glob.escape(folder), "libamdhip64.so*"))
    yield ctypes.util.find_library("amdhip64") or "libamdhip64.so"


def open_library(path):
    path = path or os.environ.get("TRITON_LIBHIP_PATH")
    reasons = []
    for candidate in [path] if path else library_candidates():
        try:
            return ctypes.CDLL(candidate)
        except OSError as error:
            reasons.append(str(error))
    raise HipError(f"cannot load the HIP runtime ({'; '.join(reasons)}); set ROCM_PATH or pass --hip-library")


class Device:
    """One GPU."""

    def __init__(self, index, library=None):
        self.library = open_library(library)
        self.library.hipGetErrorString.argtypes = [c_int]
        self.library.hipGetErrorString.restype = c_char_p
        for name, parameters in PROTOTYPES.items():
            if hasattr(self.library, name):
                getattr(self.library, name).argtypes = parameters
        self.images = []
        self.fill_buffer, self.fills, self.times_include_host = None, 4, False
        self.call("hipInit", 0)
        self.call("hipSetDevice", index)

    def call(self, name, *args):
        status = getattr(self.library, name)(*args)
        if status:
            raise HipError(f"{name}: {self.library.hipGetErrorString(status).decode()} ({status})")

    def create(self, name, *args):
        """Calls a function that returns a handle through its first parameter."""
        handle = c_void_p()
        self.call(name, byref(handle), *args)
        return handle

    def load(self, hsaco, symbol):
        # The runtime may read the image as late as the first launch.
        self.images.append(ctypes.create_string_buffer(hsaco, len(hsaco)))
        module = self.create("hipModuleLoadData", self.images[-1])
        return self.create("hipModuleGetFunction", module, symbol.encode())

    def upload(self, array):
        pointer = self.create("hipMalloc", max(array.nbytes, 1))
        self.copy(pointer, array)
        return pointer

    def copy(self, pointer, array):
        self.call("hipMemcpy", pointer, array.ctypes.data, array.nbytes, HOST_TO_DEVICE)

    def download(self, pointer, array):
        self.call("hipDeviceSynchronize")
        self.call("hipMemcpy", array.ctypes.data, pointer, array.nbytes, DEVICE_TO_HOST)
        return array

    def free(self, pointer):
        self.call("hipFree", pointer)

    def launch(self, function, grid, threads, lds_bytes, values, cooperative=False):
        """`values` holds one ctypes object for each argument of the kernel."""
        pointers = (c_void_p * len(values))(*map(ctypes.addressof, values))
        if cooperative:
            self.call("hipModuleLaunchCooperativeKernel", function, *grid, threads, 1, 1, lds_bytes, None, pointers)
        else:
            self.call("hipModuleLaunchKernel", function, *grid, threads, 1, 1, lds_bytes, None, pointers, None)

    def milliseconds(self, work):
        """The time that the GPU takes for what `work` launches.

        Python takes longer to launch a short kernel than the GPU takes to run it. So the GPU is kept busy filling a
        buffer until all the launches are queued. A round in which it reached them sooner is repeated with more fills.
        """
        while True:
            elapsed, was_queued = self.timed_round(work)
            if was_queued:
                return elapsed
            if not self.fill_buffer or self.fills >= MOST_FILLS:
                self.times_include_host = True
                return elapsed
            self.fills *= 4

    def keep_busy(self):
        if not self.fill_buffer:
            if not all(hasattr(self.library, name) for name in ("hipMemsetAsync", "hipEventQuery")):
                return
            try:
                self.fill_buffer = self.create("hipMalloc", FILL_BYTES)
            except HipError:
                return
        for _ in range(self.fills):
            self.call("hipMemsetAsync", self.fill_buffer, 0, FILL_BYTES, None)

    def timed_round(self, work):
        """The time, and whether all the work was queued before the GPU began it."""
        start, stop = self.create("hipEventCreate"), self.create("hipEventCreate")
        self.keep_busy()
        self.call("hipEventRecord", start, None)
        work()
        self.call("hipEventRecord", stop, None)
        was_queued = bool(self.fill_buffer) and self.library.hipEventQuery(start) == NOT_READY
        self.call("hipEventSynchronize", stop)
        elapsed = c_float()
        self.call("hipEventElapsedTime", byref(elapsed), start, stop)
        self.call("hipEventDestroy", start)
        self.call("hipEventDestroy", stop)
        return elapsed.value, was_queued
