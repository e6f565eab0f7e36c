"""A stylesheet or schema with every file that it refers to, so that workers need none of them on disk."""

import os
import pickle
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

from lxml import etree

from beam_events import storage
from beam_events.errors import ConfigError
from beam_events.xml.parsing import new_parser

References = Callable[[etree._Element], Iterable[tuple[etree._Element, str]]]
"""Finds the elements of a document that load another, with the address that each gives."""


@dataclass
class Bundle:
    files: dict[str, bytes] = field(default_factory=dict)
    """Content by absolute path, or by gs:// name."""
    links: dict[tuple[str, str], str] = field(default_factory=dict)
    """For a file and an address in it, the file that the address stands for."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Beam puts every pickle through bzip2, which is slow on a large schema."""
        return _unpacked, (zlib.compress(pickle.dumps((self.files, self.links))),)

    def add(self, path: str, references: References) -> str:
        """Reads `path` and all that it refers to. Returns its key in `files`."""
        path = storage.absolute(path)
        if path not in self.files:
            self.add_plain(path)
            for element, address in references(self.tree(path)):
                target = locate(path, address)
                if target is None:
                    raise ConfigError(
                        f"{path}:{element.sourceline}: cannot find {address!r}. Nothing is fetched from "
                        "the network: keep a copy of that file, under its own name, in the same folder"
                    )
                self.links[path, address] = self.add(target, references)
        return path

    def add_plain(self, path: str) -> None:
        try:
            self.files[path] = storage.read_bytes(path)
        except OSError as error:
            raise ConfigError(f"{path}: {error.strerror}") from error

    def tree(self, path: str, parser: "etree.XMLParser[etree._Element] | None" = None) -> etree._Element:
        parser = parser or new_parser()
        try:
            return etree.fromstring(self.files[path], parser, base_url=uri_of(path))
        except etree.XMLSyntaxError as error:
            raise ConfigError(self._describe(path, error)) from error

    def _describe(self, path: str, error: etree.XMLSyntaxError) -> str:
        line, column = error.position
        cause = " ".join(error.msg.rsplit(", line ", 1)[0].split())
        # The parser notices a missing quote only at the next attribute, which may be lines later.
        lines = self.files[path].splitlines()
        for number in range(min(line, len(lines)), max(0, line - 3), -1):
            if lines[number - 1].count(b'"') % 2 and (b'="' in lines[number - 1]):
                return (
                    f"{path}:{number}: not well-formed XML: an attribute on this line lacks its closing quote "
                    f"(the parser stopped at line {line}, column {column}: {cause})"
                )
        return f"{path}:{line}:{column}: not well-formed XML: {cause}"


def _unpacked(packed: bytes) -> Bundle:
    return Bundle(*pickle.loads(zlib.decompress(packed)))


def as_on_disk(path: str) -> str:
    """An absolute path for any file of a bundle, from which relative addresses lead to the same files."""
    return path.removeprefix("gs:/")


def uri_of(path: str) -> str:
    return Path(as_on_disk(path)).as_uri()


def locate(referrer: str, address: str) -> str | None:
    """The file that `address` means in the file `referrer`, if there is one."""
    return next(filter(storage.is_file, map(storage.absolute, _candidates(referrer, address))), None)


def _candidates(referrer: str, address: str) -> Iterator[str]:
    folder, url = os.path.dirname(referrer), urlsplit(address)
    if url.scheme in ("", "file"):
        yield os.path.join(folder, url2pathname(url.netloc + url.path))
    if url.scheme == "gs" and storage.is_remote(referrer):
        yield unquote(address)
    if url.scheme:
        yield os.path.join(folder, address.rsplit("/", 1)[-1])
    else:
        # Stroom's imports name a document, which has no extension.
        yield from (os.path.join(folder, address + suffix) for suffix in (".xsl", ".xslt"))
