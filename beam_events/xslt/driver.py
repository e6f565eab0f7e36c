"""Writes the module that imports the `stroom:` library and the stylesheet, and that runs batches."""

from pathlib import Path
from typing import NamedTuple

from lxml import etree

from beam_events.stroom import library
from beam_events.stroom.library import LIBRARY
from beam_events.xml.parsing import parse
from beam_events.xslt.batching import Batching
from beam_events.xslt.expressions import XSL, expand_name
from beam_events.xslt.frame import find_frame
from beam_events.xslt.stylesheet import Stylesheet


class Driver(NamedTuple):
    path: Path
    has_frame: bool


def write_driver(stylesheet: Stylesheet, main: Path, token: str) -> Driver:
    """`main` is the stylesheet's copy. It is imported after the library, so its own functions outrank those."""
    path = main.parent.with_name("driver.xsl")
    driver = parse(Path(__file__).with_suffix(".xsl").read_bytes().replace(b"TOKEN", token.encode()))
    modules = [*(library.modules() if stylesheet.functions else ()), main]
    trees = [stylesheet.bundle.tree(module) for module in stylesheet.modules]
    if (mode := trees[0].get("default-mode", "#unnamed").strip()) != "#unnamed":
        driver.set("default-mode", "Q{{{}}}{}".format(*expand_name(mode, trees[0])))
    frame = None if stylesheet.batching is Batching.NEVER else find_frame(trees)
    if frame:
        for test in driver.iterfind(".//*[@test='false()']"):
            test.set("test", frame.test)
        modules.append(path.with_name("frame.xsl"))
        modules[-1].write_bytes(_module_of(frame.template))
    driver[:0] = [etree.Element(f"{XSL}import", href=module.as_uri()) for module in modules]
    path.write_bytes(etree.tostring(driver))
    return Driver(path, frame is not None)


def _module_of(frame: etree._Element) -> bytes:
    """The frame's work on the root and on a record, as two templates in the driver's modes, and nothing else."""
    (module,) = frame.iterancestors()
    # Nothing is moved: lxml would then give an element any other prefix that stands for its namespace.
    del module[module.index(frame) + 1 :], module[: module.index(frame)]
    frame.set("mode", f"Q{{{LIBRARY}}}frame")
    frame.set("match", "*")
    (root,) = frame.iterchildren("*")
    *_, records = root.iterchildren("*")
    if records.tag == f"{XSL}copy-of":
        records.tag = f"{XSL}sequence"  # the same in a tree, and it copies nothing for an outline
    work = etree.tostring(records, with_tail=False)
    root.remove(records)
    etree.SubElement(module, f"{XSL}template", match="*", mode=f"Q{{{LIBRARY}}}record").text = "WORK"
    etree.SubElement(root, f"{XSL}call-template", name=f"Q{{{LIBRARY}}}each-record")
    return work.join(etree.tostring(module).rsplit(b"WORK", 1))
