"""Keeps a long job's memory from creeping up."""

import ctypes
import sys


def release_freed_memory() -> None:
    """glibc keeps what each thread has freed, which adds up to hundreds of MB over many batches."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
