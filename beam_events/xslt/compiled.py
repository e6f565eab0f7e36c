"""A stylesheet in Saxon, with a processor and a sandbox of its own. Only an engine imports this."""

import json
import re
import secrets
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple
from urllib.parse import quote

from saxonche import PySaxonApiError, PySaxonProcessor, PyXdmValue

from beam_events.errors import ConfigError
from beam_events.stroom.library import LIBRARY
from beam_events.stroom.tables import Series
from beam_events.xml.syntax import START_TAG
from beam_events.xslt import reports
from beam_events.xslt.driver import write_driver
from beam_events.xslt.sandbox import SCHEME, lay_out, own_uri
from beam_events.xslt.stylesheet import Stylesheet

_FEATURE = "http://saxon.sf.net/feature/"
_CONFIGURATION = {
    "xml-version": "1.1",
    # Input reaches a parser a second time where a stylesheet calls parse-xml() on it.
    "parserFeature?uri=" + quote("http://xml.org/sax/features/external-general-entities", safe=""): "false",
    "parserFeature?uri=" + quote("http://xml.org/sax/features/external-parameter-entities", safe=""): "false",
    "parserFeature?uri="
    + quote("http://apache.org/xml/features/nonvalidating/load-external-dtd", safe=""): "false",
    # Java's defaults refuse events that libxml2 has accepted, and the two paths must agree.
    "parserProperty?uri=jdk.xml.maxElementDepth": "0",
    "parserProperty?uri=jdk.xml.elementAttributeLimit": "0",
    "parserProperty?uri=jdk.xml.maxXMLNameLimit": "10000000",
    "parserProperty?uri=jdk.xml.maxGeneralEntitySizeLimit": "0",
    "parserProperty?uri=jdk.xml.totalEntitySizeLimit": "50000000",
}
# xsl:output has no effect, as in Stroom: the result goes on to the validator and the writer.
_SERIALIZATION = {
    "method": "xml",
    "version": "1.1",
    "encoding": "UTF-8",
    "indent": "no",
    "omit-xml-declaration": "no",
    "standalone": "omit",
    "byte-order-mark": "no",
    "normalization-form": "none",
    "doctype-system": "",
    "doctype-public": "",
}
_ALLOCATION_OVERHEAD = 32
_IS_OUTAGE = re.compile(r"OutOfMemoryError|heap size exceeded")

Note = tuple[str, str]
"""The kind and the text of a message. An xsl:message of the stylesheet's own is of the kind `message`."""


class Run(NamedTuple):
    output: bytes
    error: str | None
    notes: list[Note]


class Compiled:
    def __init__(self, stylesheet: Stylesheet, folder: Path, log: IO[bytes]) -> None:
        self._log = log
        self.leaked = 0
        """About how many bytes saxonche has lost: it never frees the text of a message that is read."""
        self._token = "t" + secrets.token_hex(8)
        main, catalog = lay_out(stylesheet, folder)
        self._saxon = saxon = PySaxonProcessor(license=False)
        saxon.set_catalog(str(catalog))
        for name, value in _CONFIGURATION.items():
            saxon.set_configuration_property(_FEATURE + name, value)
        self.has_frame = False
        if not stylesheet.is_package:
            main, self.has_frame = write_driver(stylesheet, main, self._token)
        self._alone = self._compile(stylesheet, main)
        saxon.set_configuration_property(_FEATURE + "allowedProtocols", SCHEME)
        # Copies, since an executable keeps the global context item and the settings that it was last given.
        self._together, self._loader = self._alone.clone(), self._alone.clone()
        self._outliner = self._alone.clone()
        self._together.set_initial_mode(f"{{{LIBRARY}}}batch")
        self._outliner.set_initial_mode(f"{{{LIBRARY}}}outline")
        self._executables = (self._alone, self._together, self._outliner)
        self._has_messages = bool(stylesheet.functions) or any(
            b"message" in stylesheet.bundle.files[path] for path in stylesheet.modules
        )
        for executable in self._executables:
            executable.set_save_xsl_message(self._has_messages)
            for name, value in _SERIALIZATION.items():
                executable.set_property(f"!{name}", value)
        self._maps = saxon.parse_json(json_text="{}")

    def _compile(self, stylesheet: Stylesheet, main: Path) -> Any:
        compiler = self._saxon.new_xslt30_processor()
        linked = {address for _, address in stylesheet.bundle.links}
        for name, value in stylesheet.parameters.items():
            text = own_uri(value) if value in linked else value
            compiler.set_parameter(name, self._saxon.make_atomic_value("untypedAtomic", text, "UTF-8"))
        try:
            return compiler.compile_stylesheet(stylesheet_file=str(main))
        except PySaxonApiError as error:
            paths = {Path(path).name: path for path in reversed(stylesheet.modules)}
            problem = reports.describe(str(error), paths)
            raise ConfigError(
                problem if reports.has_place(str(error)) else f"{stylesheet.path}: {problem}"
            ) from None

    def give(self, name: str, value: object) -> None:
        """Sets a parameter of the library or the driver to a value that JSON can hold."""
        self._set(name, self._call("from-json", json.dumps(value)))

    def _call(self, function: str, *arguments: Any) -> Any:
        values = [
            self._saxon.make_string_value(each, encoding="UTF-8") if isinstance(each, str) else each
            for each in arguments
        ]
        return self._loader.call_function_returning_value(f"{{{LIBRARY}}}{function}", values)

    def _set(self, name: str, value: Any) -> None:
        for executable in self._executables:
            executable.set_parameter(f"{{{LIBRARY}}}{name}", value)

    def load_map(self, name: str, map_: Sequence[Series]) -> None:
        documents, count = PyXdmValue(self._saxon), 0
        layout: list[list[dict[str, object]]] = []
        for series in map_:
            layout.append([])
            for table in series:
                place = {"first": count + 1, "count": len(table.documents)}
                layout[-1].append(
                    {"from": table.effective, "starts": table.starts, "owners": table.owners, **place}
                )
                count += len(table.documents)
                for document in table.documents:
                    documents.add_xdm_item(self._parse(zlib.decompress(document).decode()))
        self._maps = self._call("with-map", self._maps, name, json.dumps(layout), documents)
        self._set("maps", self._maps)

    def run(self, document: str) -> Run:
        output, error = b"", None
        try:
            tree = self._parse(document)
            self._alone.set_global_context_item(xdm_item=tree)
            output = _apply(self._alone, tree)
        except PySaxonApiError as failure:
            error = self._explain(failure)
        return Run(output, error, self._take_notes(self._alone))

    def run_batch(self, document: str) -> tuple[list[bytes] | None, list[Note]]:
        """The output for each child of the root, or None if any of them failed."""
        outputs = None
        try:
            output = _apply(self._together, self._parse(document))
            # The head and the tail are the tags of the frame, if the records shared one.
            head, *pieces, tail = output.split(f"<?{self._token}?>".encode())
            empty = head[:-1] + b"/>" if START_TAG.fullmatch(head) else head + tail
            outputs = [head + piece + tail if piece else empty for piece in pieces]
        except PySaxonApiError as failure:
            self._explain(failure)
        return outputs, self._take_notes(self._together)

    def outline(self, document: str) -> bytes:
        """The driver's character for each child of the root. Nothing without a frame, or if there is a message."""
        try:
            outlines = _apply(self._outliner, self._parse(document))
        except PySaxonApiError as failure:
            self._explain(failure)
            outlines = b""
        return b"" if self._take_notes(self._outliner) else outlines

    def _parse(self, document: str) -> Any:
        return self._saxon.parse_xml(xml_text=document, encoding="UTF-8")

    def _explain(self, failure: Exception) -> str:
        if _IS_OUTAGE.search(str(failure)):
            raise MemoryError(str(failure)) from None
        # The exception lacks the position, which Saxon prints instead.
        self._log.seek(0)
        printed = self._log.read().decode(errors="replace")
        self._log.truncate(0)
        return reports.describe(
            printed[printed.rfind("\nError ") + 1 :] if reports.has_place(printed) else str(failure)
        )

    def _take_notes(self, executable: Any) -> list[Note]:
        if not self._has_messages or not (messages := executable.get_xsl_messages()):
            return []
        notes = []
        for message in messages:
            text = message.get_string_value(encoding="UTF-8")
            self.leaked += len(text) + _ALLOCATION_OVERHEAD
            if text.startswith(self._token):
                kind, _, rest = text.removeprefix(self._token).partition(" ")
                notes.append((kind, rest))
            else:
                notes.append(("message", str(message)))
        executable.clear_xsl_messages()
        return notes


def _apply(executable: Any, tree: Any) -> bytes:
    output: bytes = (
        executable.apply_templates_returning_string(xdm_value=tree, encoding="UTF-8") or ""
    ).encode()
    return output.partition(b"?>")[2] if output.startswith(b"<?xml ") else output
