"""The few calls of the HIP runtime that loading, launching and timing a kernel need."""

import ctypes
import os
from ctypes import POINTER, byref, c_char_p, c_float, c_int, c_size_t, c_uint, c_void_p

HOST_TO_DEVICE, DEVICE_TO_HOST = 1, 2

# The parameters of each function, as hip_runtime_api.h declares them. All return a hipError_t.
PROTOTYPES = {
    "hipInit": [c_uint],
    "hipSetDevice": [c_int],
    "hipMalloc": [POINTER(c_void_p), c_size_t],
    "hipFree": [c_void_p],
    "hipMemcpy": [c_void_p, c_void_p, c_size_t, c_int],
    "hipModuleLoadData": [POINTER(c_void_p), c_void_p],
    "hipModuleGetFunction": [POINTER(c_void_p), c_void_p, c_char_p],
    "hipModuleLaunchKernel": [c_void_p, *[c_uint] * 7, c_void_p, POINTER(c_void_p), POINTER(c_void_p)],
    "hipDeviceSynchronize": [],
    "hipEventCreate": [POINTER(c_void_p)],
    "hipEventRecord": [c_void_p, c_void_p],
    "hipEventSynchronize": [c_void_p],
    "hipEventElapsedTime": [POINTER(c_float), c_void_p, c_void_p],
    "hipEventDestroy": [c_void_p],
}


class HipError(Exception):
    pass


def open_library(path):
    rocm = os.environ.get("ROCM_PATH", "/opt/rocm")
    reasons = []
    for candidate in [path] if path else [os.path.join(rocm, "lib", "libamdhip64.so"), "libamdhip64.so"]:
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
            getattr(self.library, name).argtypes = parameters
        self.images = []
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
        self.call("hipMemcpy", pointer, array.ctypes.data, array.nbytes, HOST_TO_DEVICE)
        return pointer

    def download(self, pointer, array):
        self.call("hipDeviceSynchronize")
        self.call("hipMemcpy", array.ctypes.data, pointer, array.nbytes, DEVICE_TO_HOST)
        return array

    def free(self, pointer):
        self.call("hipFree", pointer)

    def launch(self, function, grid, threads, lds_bytes, values):
        """`values` holds one ctypes object for each argument of the kernel."""
        pointers = (c_void_p * len(values))(*map(ctypes.addressof, values))
        self.call("hipModuleLaunchKernel", function, *grid, threads, 1, 1, lds_bytes, None, pointers, None)

    def milliseconds(self, work):
        """The time that the GPU takes for what `work` launches."""
        start, stop = self.create("hipEventCreate"), self.create("hipEventCreate")
        self.call("hipEventRecord", start, None)
        work()
        self.call("hipEventRecord", stop, None)
        self.call("hipEventSynchronize", stop)
        elapsed = c_float()
        self.call("hipEventElapsedTime", byref(elapsed), start, stop)
        self.call("hipEventDestroy", start)
        self.call("hipEventDestroy", stop)
        return elapsed.value
