"""Computes y += a * x by calling the shared library through ctypes: python3 saxpy.py [SELECTOR].

Set TWINQ_LIBRARY to the path of libtwinq.so.0 if the dynamic loader cannot find it.
"""

import ctypes
import os
import sys
from collections.abc import Sequence
from ctypes import (
    POINTER,
    Structure,
    byref,
    c_char_p,
    c_float,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
    sizeof,
)
from typing import Any, ClassVar

COUNT = 1024
WORKGROUP_SIZE = 64
SOURCE = f"""#version 450
layout(local_size_x = {WORKGROUP_SIZE}) in;
layout(binding = 0) readonly buffer X {{ float x[]; }};
layout(binding = 1) buffer Y {{ float y[]; }};
layout(push_constant) uniform Params {{ float a; }};
void main() {{ y[gl_GlobalInvocationID.x] += a * x[gl_GlobalInvocationID.x]; }}
"""

twinq = ctypes.CDLL(os.environ.get("TWINQ_LIBRARY", "libtwinq.so.0"))
twinq.twq_last_error.restype = c_char_p


class Size3(Structure):
    _fields_ = (("x", c_uint32), ("y", c_uint32), ("z", c_uint32))


class Range(Structure):
    _fields_ = (("buffer", c_void_p), ("offset", c_uint64), ("size", c_uint64))


class Desc(Structure):
    """An option struct. It begins with its size, so a subclass may stop at the last field that it needs."""

    _fields_: ClassVar[Sequence[Any]] = (("struct_size", c_size_t),)

    def __init__(self, **fields: object) -> None:
        super().__init__(struct_size=sizeof(self), **fields)


class DeviceDesc(Desc):
    _fields_ = (("selector", c_char_p),)


class KernelDesc(Desc):
    _fields_ = (("glsl", c_char_p),)


class BufferDesc(Desc):
    _fields_ = (("size", c_uint64),)


class LaunchDesc(Desc):
    _fields_ = (
        ("bindings", POINTER(Range)),
        ("binding_count", c_size_t),
        ("params", POINTER(c_float)),
        ("params_size", c_size_t),
    )


def call(name: str, *arguments: object) -> None:
    """Calls twq_NAME, and exits with twinq's message if that fails."""
    if twinq[f"twq_{name}"](*arguments) != 0:
        sys.exit(twinq.twq_last_error().decode())


def create(noun: str, *arguments: object) -> c_void_p:
    """Calls twq_NOUN_create, and returns the new handle."""
    handle = c_void_p()
    call(f"{noun}_create", *arguments, byref(handle))
    return handle


def main() -> int:
    selector = sys.argv[1].encode() if len(sys.argv) > 1 else None
    context = create("context", None)
    device = create("device", context, byref(DeviceDesc(selector=selector)))
    queue = create("queue", device, None)
    kernel = create("kernel", device, byref(KernelDesc(glsl=SOURCE.encode())))

    values = (c_float * COUNT)(*range(COUNT))
    start, size = c_uint64(0), c_uint64(sizeof(values))
    x, y = (create("buffer", device, byref(BufferDesc(size=size))) for _ in range(2))
    for buffer in (x, y):
        call("write", queue, buffer, start, values, size)

    a = c_float(2)
    bindings = (Range * 2)(Range(x, start, size), Range(y, start, size))
    launch = LaunchDesc(bindings=bindings, binding_count=2, params=ctypes.pointer(a), params_size=sizeof(a))
    call("launch", queue, kernel, Size3(COUNT // WORKGROUP_SIZE, 1, 1), byref(launch))
    call("read", queue, values, y, start, size)
    print("2x + x begins", values[:4])

    twinq.twq_buffer_destroy(y)
    twinq.twq_buffer_destroy(x)
    twinq.twq_kernel_destroy(kernel)
    twinq.twq_queue_destroy(queue)
    twinq.twq_device_destroy(device)
    twinq.twq_context_destroy(context)
    return 0 if list(values) == [3 * i for i in range(COUNT)] else 1


if __name__ == "__main__":
    sys.exit(main())
