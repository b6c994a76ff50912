"""Asks NVIDIA's driver library for its GPUs. A static program cannot load it, and a broken driver may never answer."""

import ctypes
import os
import sys
from typing import Callable

CAPABILITY_MAJOR, CAPABILITY_MINOR = 75, 76  # CUdevice_attribute, in cuda.h


def tell(key: str, value: object) -> None:
    os.write(1, "\t".join(["fact", key, str(value), "libcuda.so.1\n"]).encode())


def number(function: Callable[..., int], *arguments: int) -> int:
    result = ctypes.c_int()
    if function(ctypes.byref(result), *arguments) != 0:
        sys.exit(1)
    return result.value


cuda = ctypes.CDLL("libcuda.so.1")
status = cuda.cuInit(0)
if status != 0:
    tell("driver.error", status)
if status != 34:  # The toolkit's stub library, which is no driver.
    version = number(cuda.cuDriverGetVersion)
    tell("driver.cuda", str(version // 1000) + "." + str(version % 1000 // 10))
count = number(cuda.cuDeviceGetCount)
for index in range(count):
    device = number(cuda.cuDeviceGet, index)
    name = ctypes.create_string_buffer(256)
    cuda.cuDeviceGetName(name, len(name), device)
    major, minor = (number(cuda.cuDeviceGetAttribute, part, device) for part in (CAPABILITY_MAJOR, CAPABILITY_MINOR))
    tell("gpu." + str(index) + ".name", name.value.decode())
    tell("gpu." + str(index) + ".capability", str(major) + "." + str(minor))
if count:
    tell("gpu.count", count)
