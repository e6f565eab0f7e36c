"""The top level of a stylesheet's modules, as far as the planner follows it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from lxml import etree

from beam_events.errors import Unproven
from beam_events.xslt.stylesheet import XSL, Stylesheet
from beam_events.xslt.xpath import variable_name

# These matter only through instructions or functions that the planner does not follow anyway.
_INERT = {"attribute-set", "decimal-format", "function", "key", "output", "preserve-space"}
_HARMLESS_ATTRIBUTES = {"exclude-result-prefixes", "expand-text", "id", "version", "xpath-default-namespace"}


@dataclass
class Declarations:
    templates: list[etree._Element] = field(default_factory=list)
    variables: list[tuple[str, etree._Element]] = field(default_factory=list)
    on_no_match: dict[str | None, str] = field(default_factory=dict)
    has_imports: bool = False
    strips_space: bool = False

    @staticmethod
    def of(stylesheet: Stylesheet) -> "Declarations":
        found = Declarations()
        for element in _top_level(stylesheet):
            found._add(element)
        return found

    def _add(self, element: etree._Element) -> None:
        name = etree.QName(element).localname
        if any(attribute == "use-when" or attribute.startswith("_") for attribute in element.attrib):
            raise Unproven(f"xsl:{name} depends on a static condition")
        if name == "template":
            self.templates.append(element)
        elif name in ("variable", "param"):
            self.variables.append((variable_name(element.attrib["name"]), element))
        elif name == "mode":
            check_attributes(element, "name", "on-no-match")
            rule = element.get("on-no-match", "text-only-copy").strip()
            if self.on_no_match.setdefault(mode_name(element.get("name")), rule) != rule:
                raise Unproven("a mode is declared twice")
        elif name in ("import", "include"):
            self.has_imports |= name == "import"
        elif name == "strip-space":
            self.strips_space = True
        elif name not in _INERT or "use-character-maps" in element.attrib:
            raise Unproven(f"it declares xsl:{name}")


def _top_level(stylesheet: Stylesheet) -> Iterator[etree._Element]:
    for path in stylesheet.modules:
        module = stylesheet.bundle.tree(path)
        if module.tag not in (f"{XSL}stylesheet", f"{XSL}transform"):
            raise Unproven("its root is not xsl:stylesheet")
        check_attributes(module)
        yield from module.iterchildren(f"{XSL}*")


def mode_name(text: str | None) -> str | None:
    """None stands for the unnamed mode."""
    return None if text is None or text.strip() in ("#default", "#unnamed") else variable_name(text)


def check_attributes(element: etree._Element, *understood: str) -> None:
    for attribute in element.attrib:
        if attribute not in understood and attribute not in _HARMLESS_ATTRIBUTES and attribute[0] != "{":
            raise Unproven(f"xsl:{etree.QName(element).localname} has the attribute {attribute}")
