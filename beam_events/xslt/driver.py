"""Writes the module that imports the `stroom:` library and the stylesheet, and that runs batches."""

from pathlib import Path

from lxml import etree

from beam_events.stroom import library
from beam_events.stroom.library import LIBRARY
from beam_events.xml.parsing import parse
from beam_events.xslt.batching import Batching
from beam_events.xslt.expressions import XSL, expand_name
from beam_events.xslt.frame import find_frame
from beam_events.xslt.stylesheet import Stylesheet


def write_driver(stylesheet: Stylesheet, main: Path, token: str) -> Path:
    """`main` is the stylesheet's copy. It is imported after the library, so its own functions outrank those."""
    path = main.parent.with_name("driver.xsl")
    driver = parse(Path(__file__).with_suffix(".xsl").read_bytes().replace(b"TOKEN", token.encode()))
    modules = [*(library.modules() if stylesheet.functions else ()), main]
    trees = [stylesheet.bundle.tree(module) for module in stylesheet.modules]
    if (mode := trees[0].get("default-mode", "#unnamed").strip()) != "#unnamed":
        driver.set("default-mode", "Q{{{}}}{}".format(*expand_name(mode, trees[0])))
    if stylesheet.batching is not Batching.NEVER and (frame := find_frame(trees)) is not None:
        namespace = trees[0].get("xpath-default-namespace", "").strip()
        next(driver.iter(f"{XSL}when")).set("test", f"Q{{{namespace}}}{frame.get('match')}")
        modules.append(path.with_name("frame.xsl"))
        modules[-1].write_bytes(_marking_frame(trees[0], frame, token))
    driver[:0] = [etree.Element(f"{XSL}import", href=module.as_uri()) for module in modules]
    path.write_bytes(etree.tostring(driver))
    return path


def _marking_frame(module: etree._Element, frame: etree._Element, token: str) -> bytes:
    """A module with nothing but the frame, in the driver's mode, with a mark around each record's output."""
    for other in [child for child in module if child is not frame]:
        module.remove(other)
    frame.set("mode", f"Q{{{LIBRARY}}}frame")
    root, apply = frame.iterdescendants("*")
    each = etree.SubElement(root, f"{XSL}for-each", select="*")
    etree.SubElement(each, f"{XSL}call-template", name=f"Q{{{LIBRARY}}}mark")
    apply.set("select", f"self::{apply.get('select', '*')}")
    each.append(apply)
    etree.SubElement(root, f"{XSL}processing-instruction", name=token)
    return etree.tostring(module)
