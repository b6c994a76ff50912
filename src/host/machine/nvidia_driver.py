"""Lists the GPUs through libcuda, in a separate process: static torchmake cannot load libcuda, and it may hang."""

import ctypes
import os
import sys
from typing import Callable

CAPABILITY_MAJOR, CAPABILITY_MINOR = 75, 76  # CUdevice_attribute, in cuda.h


def print_fact(key: str, value: object) -> None:
    os.write(1, "\t".join(["fact", key, str(value), "libcuda.so.1\n"]).encode())


def number(function: Callable[..., int], *arguments: int) -> int:
    result = ctypes.c_int()
    if function(ctypes.byref(result), *arguments) != 0:
        sys.exit(1)
    return result.value


cuda = ctypes.CDLL("libcuda.so.1")
status = cuda.cuInit(0)
if status != 0:
    print_fact("driver.error", status)
if status != 34:  # 34 comes from the toolkit's stub library, which is not a driver.
    version = number(cuda.cuDriverGetVersion)
    print_fact("driver.cuda", str(version // 1000) + "." + str(version % 1000 // 10))
count = number(cuda.cuDeviceGetCount)
for index in range(count):
    device = number(cuda.cuDeviceGet, index)
    name = ctypes.create_string_buffer(256)
    cuda.cuDeviceGetName(name, len(name), device)
    major, minor = (number(cuda.cuDeviceGetAttribute, part, device) for part in (CAPABILITY_MAJOR, CAPABILITY_MINOR))
    print_fact("gpu." + str(index) + ".name", name.value.decode())
    print_fact("gpu." + str(index) + ".capability", str(major) + "." + str(minor))
if count:
    print_fact("gpu.count", count)
