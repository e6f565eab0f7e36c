"""The program that runs Saxon. `beam_events.xslt.saxon` starts it and talks to it through its pipes."""

import os
import pickle
import re
import sys
import tempfile
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote, unquote

from saxonche import PySaxonApiError, PySaxonProcessor

from beam_events.errors import ConfigError
from beam_events.xslt.sandbox import SCHEME, lay_out, own_uri
from beam_events.xslt.saxon import Result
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
_PLACE = re.compile(r"on line (\d+)(?: column \d+)? of ([^\n]+?):?\n\s*")
_OUTSIDE_THE_JOB = re.compile(
    rf"(?:I/O error .*?|Failed to .*?){SCHEME}:(/\S*?)\.? .*MalformedURLException.*"
)
_IS_OUTAGE = re.compile(r"OutOfMemoryError|heap size exceeded")


class _Compiled:
    def __init__(self, stylesheet: Stylesheet, folder: Path, log: IO[bytes]) -> None:
        self._log = log
        self._paths = {Path(path).name: path for path in reversed(stylesheet.modules)}
        main, catalog = lay_out(stylesheet, folder)
        self._saxon = saxon = PySaxonProcessor(license=False)
        saxon.set_catalog(str(catalog))
        for name, value in _CONFIGURATION.items():
            saxon.set_configuration_property(_FEATURE + name, value)
        compiler = saxon.new_xslt30_processor()
        linked = {address for _, address in stylesheet.bundle.links}
        for name, value in stylesheet.parameters.items():
            text = own_uri(value) if value in linked else value
            compiler.set_parameter(name, saxon.make_atomic_value("untypedAtomic", text, "UTF-8"))
        try:
            self._executable = compiler.compile_stylesheet(stylesheet_file=str(main))
        except PySaxonApiError as error:
            problem = self._describe(str(error), full_path=True)
            raise ConfigError(
                problem if _PLACE.search(str(error)) else f"{stylesheet.path}: {problem}"
            ) from None
        saxon.set_configuration_property(_FEATURE + "allowedProtocols", SCHEME)
        for name, value in _SERIALIZATION.items():
            self._executable.set_property(f"!{name}", value)
        self._has_messages = any(b"message" in stylesheet.bundle.files[path] for path in stylesheet.modules)
        self._executable.set_save_xsl_message(self._has_messages)

    def run(self, document: bytes) -> Result:
        output, error = b"", None
        try:
            tree = self._saxon.parse_xml(xml_text=document.decode(), encoding="UTF-8")
            self._executable.set_global_context_item(xdm_item=tree)
            output = (
                self._executable.apply_templates_returning_string(xdm_value=tree, encoding="UTF-8") or ""
            ).encode()
        except PySaxonApiError as failure:
            if _IS_OUTAGE.search(str(failure)):
                raise MemoryError(str(failure)) from None
            # The exception lacks the position, which Saxon prints instead.
            self._log.seek(0)
            printed = self._log.read().decode(errors="replace")
            self._log.truncate(0)
            error = self._describe(
                printed[printed.rfind("\nError ") + 1 :] if _PLACE.search(printed) else str(failure)
            )
        return Result(output, error, self._take_messages())

    def _take_messages(self) -> tuple[str, ...]:
        if not self._has_messages or not (messages := self._executable.get_xsl_messages()):
            return ()
        texts = tuple(str(message) for message in messages)
        self._executable.clear_xsl_messages()
        return texts

    def _describe(self, report: str, full_path: bool = False) -> str:
        """Saxon's first error, as one line that starts with the file and the line."""
        place = _PLACE.search(report)
        cause = re.split(
            r"\n\s*(?:Error |Warning |In template|In function|at |invoked )",
            report[place.end() if place else 0 :],
        )
        text = _OUTSIDE_THE_JOB.sub(
            r"\1 is not among the files that came with the stylesheet", " ".join(cause[0].split())
        )
        if not place:
            return text
        name = unquote(place[2])
        return f"{self._paths.get(name, name) if full_path else name}:{place[1]}: {text}"


def serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    """Answers until the pipe closes, which it does however the parent ends."""
    compiled: dict[str, _Compiled] = {}
    with (
        tempfile.TemporaryDirectory(prefix="beam-events-") as scratch,
        open(Path(scratch, "log"), "a+b", 0) as log,
    ):
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
        while requests.peek(1):  # type: ignore[attr-defined]
            key, stylesheet, documents = pickle.load(requests)
            reply: Any
            try:
                if stylesheet:
                    compiled[key] = _Compiled(stylesheet, Path(tempfile.mkdtemp(dir=scratch)), log)
                log.truncate(0)
                reply = [compiled[key].run(document) for document in documents]
            except Exception as error:  # raised again in the parent
                reply = error
            pickle.dump(reply, replies)
            replies.flush()


if __name__ == "__main__":
    serve(sys.stdin.buffer, open(os.dup(1), "wb"))  # noqa: SIM115
