"""XML schemas: loading them before the run, and choosing one for a root element."""

import os
import re
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from lxml import etree

from beam_events import storage
from beam_events.errors import ConfigError, Unproven
from beam_events.xml.bundle import Bundle, as_on_disk
from beam_events.xml.parsing import new_parser

XS = "{http://www.w3.org/2001/XMLSchema}"
XSI = "{http://www.w3.org/2001/XMLSchema-instance}"
OWN_NAMESPACE = "urn:beam-events:values"
_MIN_VERSION = "{http://www.w3.org/2007/XMLSchema-versioning}minVersion"
_ELEMENTS_OF_1_1 = ("assert", "assertion", "alternative", "openContent", "defaultOpenContent", "override")
_ATTRIBUTES_OF_1_1 = ("notNamespace", "notQName", "defaultAttributes", "xpathDefaultNamespace", "inheritable")
# libxml2 sets up its built-in types without a lock.
_COMPILING = threading.Lock()


class NoSchema(Exception):
    """None of the schemas, or more than one, fits a root element."""


@dataclass(frozen=True)
class _Candidate:
    path: str
    namespace: str | None
    version: str | None
    listed_values: frozenset[str | None]
    """Those of its enumerations. Stroom's schemas list there the older versions that they accept."""


class Schemas:
    """One XSD, or a folder of them. Picklable, with all that they import."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        self.location = os.fspath(location)
        self._is_folder = storage.is_folder(location)
        found = [self.location]
        if self._is_folder:
            found = [path for path in storage.files_under(location) if path.lower().endswith(".xsd")]
        self.bundle = Bundle()
        paths = [self.bundle.add(path, _references) for path in found]
        if not paths:
            raise ConfigError(f"{self.location}: the folder holds no .xsd file")
        trees = {path: self.bundle.tree(path) for path in self.bundle.files}
        for path, tree in trees.items():
            _check_is_xsd_1_0(path, tree)
        included = {
            self.bundle.links[path, address]
            for path, tree in trees.items()
            for element, address in _references(tree)
            if element.tag != f"{XS}import"
        }
        self._candidates = [
            _Candidate(
                path,
                trees[path].get("targetNamespace"),
                trees[path].get("version"),
                frozenset(element.get("value") for element in trees[path].iter(f"{XS}enumeration")),
            )
            for path in [path for path in paths if path not in included] or paths
        ]
        for candidate in self._candidates:
            self.compile(candidate.path)

    def choose(self, root: etree._Element) -> str:
        """The schema that xsi:schemaLocation names, or else the one with the root's namespace and version."""
        if not self._is_folder:
            return self._candidates[0].path
        namespace, version = etree.QName(root).namespace, root.get("Version") or root.get("version")
        words = root.get(f"{XSI}schemaLocation", "").split()
        locations = dict(zip(words[::2], words[1::2], strict=False))
        location = locations.get(namespace or "") or root.get(f"{XSI}noNamespaceSchemaLocation", "")
        fitting = [candidate for candidate in self._candidates if candidate.namespace == namespace]
        named = [each for each in fitting if os.path.basename(each.path) == location.rsplit("/", 1)[-1]]
        in_name = re.compile(rf"(?<![\d.]){re.escape(version or '')}\.xsd$", re.IGNORECASE)
        versioned = [
            each for each in fitting if version and (each.version == version or in_name.search(each.path))
        ]
        accepting = [each for each in fitting if version in each.listed_values]
        for choice in (named, versioned, accepting, fitting):
            if len(choice) == 1:
                return choice[0].path
        found = "several schemas" if fitting else "no schema"
        detail = f", and not exactly one for version {version!r}" if fitting else ""
        raise NoSchema(f"{self.location} has {found} for the namespace {namespace!r}{detail}")

    def compile(self, path: str) -> etree.XMLSchema:
        with self._copies() as folder:
            try:
                return etree.XMLSchema(etree.parse(folder + as_on_disk(path), new_parser()))
            except etree.XMLSchemaParseError as error:
                first = next(iter(error.error_log.filter_from_errors()))
                copied = {as_on_disk(file): file for file in self.bundle.files}
                file = copied.get(unquote(first.filename or "").partition(folder)[2], path)
                raise ConfigError(f"{file}:{first.line}: {' '.join(first.message.split())}") from error

    def compile_beside(self, path: str, declarations: str) -> etree.XMLSchema:
        """A schema in OWN_NAMESPACE that may use the types of that at `path`. Its prefix is xs."""
        schema = etree.fromstring(f'<xs:schema xmlns:xs="{XS[1:-1]}">{declarations}</xs:schema>')
        schema.set("targetNamespace", OWN_NAMESPACE)
        namespaces = dict.fromkeys(each.get("targetNamespace") for each in self.documents_of(path))
        schema[:0] = [
            etree.Element(f"{XS}import", {"namespace": each} if each else {}) for each in namespaces
        ]
        with self._copies() as folder:
            schema[0].set("schemaLocation", quote(folder + as_on_disk(path)))
            try:
                return etree.XMLSchema(schema)
            except etree.XMLSchemaParseError as error:
                raise Unproven(str(error)) from error

    def documents_of(self, path: str) -> list[etree._Element]:
        """The schema at `path`, and then all that it refers to."""
        paths = [path]
        for each in paths:
            targets = {target for (file, _), target in self.bundle.links.items() if file == each}
            paths += sorted(targets.difference(paths))
        return list(map(self.bundle.tree, paths))

    @contextmanager
    def _copies(self) -> Iterator[str]:
        # On disk: lxml's resolvers hang on one global hook, which a parse in any thread resets.
        with _COMPILING, tempfile.TemporaryDirectory(prefix="beam-events-") as folder:
            for file in self.bundle.files:
                self._copy(file, folder)
            yield folder

    def _copy(self, path: str, folder: str) -> None:
        """A file stays as it is, with its lines, unless one of its addresses would not lead to a copy."""
        content = self.bundle.files[path]
        links = {
            address: as_on_disk(target)
            for (file, address), target in self.bundle.links.items()
            if file == path
        }
        here = os.path.dirname(as_on_disk(path))
        if any(os.path.normpath(f"{here}/{address}") != target for address, target in links.items()):
            tree = self.bundle.tree(path)
            for element, address in _references(tree):
                element.set("schemaLocation", quote(os.path.relpath(links[address], here)))
            content = etree.tostring(tree)
        copy = Path(folder + as_on_disk(path))
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(content)

    def can_check_in_bulk(self) -> bool:
        """False if a record could pass thanks to its neighbours, through a reference to one of them."""
        return not any(b"keyref" in text or b"IDREF" in text for text in self.bundle.files.values())


def _references(schema: etree._Element) -> Iterator[tuple[etree._Element, str]]:
    for element in schema.iterchildren(f"{XS}import", f"{XS}include", f"{XS}redefine"):
        if address := element.get("schemaLocation"):
            yield element, address


def _check_is_xsd_1_0(path: str, schema: etree._Element) -> None:
    if schema.tag != f"{XS}schema":
        raise ConfigError(f"{path}:{schema.sourceline}: this is not an XML schema: its root is not xs:schema")
    for element in schema.iter(f"{XS}*"):
        name = etree.QName(element).localname
        features = [f"xs:{name}"] if name in (*_ELEMENTS_OF_1_1, "explicitTimezone") else []
        features += [attribute for attribute in _ATTRIBUTES_OF_1_1 if attribute in element.attrib]
        features += ["vc:minVersion"] if element.get(_MIN_VERSION) == "1.1" else []
        if features:
            raise ConfigError(
                f"{path}:{element.sourceline}: {features[0]} belongs to XSD 1.1, and only XSD 1.0 is supported"
            )
