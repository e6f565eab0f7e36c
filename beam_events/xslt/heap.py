"""Starts Saxon's virtual machine with a small young generation.

Left alone, it fills up to 256 MB with garbage before it collects any, and saxonche has no setting for that.
So we create the GraalVM isolate ourselves, and leave it where SaxonC looks for the one that it made.
That place is not a public interface: any other version or system keeps the default heap.
"""

import ctypes
import sys
from pathlib import Path

import saxonche

_KNOWN_BUILD = "saxonche.libs/libsaxonc-he-*.so.13.1.1"
_ARGUMENTS = (b"saxon", b"-Xmn32m")


class _IsolateParameters(ctypes.Structure):
    """Version 3 of graal_create_isolate_params_t."""

    _fields_ = (
        ("version", ctypes.c_int),
        ("reserved_address_space_size", ctypes.c_size_t),
        ("auxiliary_image_path", ctypes.c_char_p),
        ("auxiliary_image_reserved_space_size", ctypes.c_size_t),
        ("argc", ctypes.c_int),
        ("argv", ctypes.POINTER(ctypes.c_char_p)),
        ("protection_key", ctypes.c_int),
    )


def start_with_small_heap() -> None:
    """Call it before the first PySaxonProcessor is made."""
    if sys.platform != "linux" or not any(Path(saxonche.__file__).parent.glob(_KNOWN_BUILD)):
        return
    saxon = ctypes.CDLL(saxonche.__file__)
    try:
        is_started = ctypes.c_int.in_dll(saxon, "_ZN14SaxonProcessor13jvmCreatedCPPE")
        environment = ctypes.c_void_p.in_dll(saxon, "_ZN14SaxonProcessor11sxn_environE")
    except ValueError:
        return
    arguments = (ctypes.c_char_p * len(_ARGUMENTS))(*_ARGUMENTS)
    parameters = _IsolateParameters(version=3, argc=len(arguments), argv=arguments)
    isolate, thread = ctypes.c_void_p(), ctypes.c_void_p()
    if is_started.value or saxon.graal_create_isolate(*map(ctypes.byref, (parameters, isolate, thread))):
        return
    # SaxonC frees this at exit. It holds the isolate, the current thread and the main thread.
    handles = (ctypes.c_void_p * 3)(isolate, thread, thread)
    saxon.malloc.restype = ctypes.c_void_p
    environment.value = address = saxon.malloc(ctypes.c_size_t(ctypes.sizeof(handles)))
    ctypes.memmove(address, handles, ctypes.sizeof(handles))
    is_started.value = 1
