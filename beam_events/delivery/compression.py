"""Compression of finished files, under Stroom's names for the methods."""

import bz2
import gzip
import lzma
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import IO, Any

from beam_events.inputs.content import zstd


@contextmanager
def _zip(file: IO[bytes]) -> Iterator[IO[bytes]]:
    with (
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("0000000001.dat", "w", force_zip64=True) as member,
    ):
        yield member


def _gzip(file: IO[bytes]) -> gzip.GzipFile:
    return gzip.GzipFile("", "wb", compresslevel=6, fileobj=file)


COMPRESSORS: dict[str, Callable[[IO[bytes]], AbstractContextManager[Any]]] = {
    "gz": _gzip,
    "gzip": _gzip,
    "bzip2": partial(bz2.open, mode="wb"),
    "xz": partial(lzma.open, mode="wb"),
    "zstd": partial(zstd.open, mode="wb"),
    "zip": _zip,
}
