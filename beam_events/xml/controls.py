"""Control characters, which XML 1.1 allows as references and libxml2 does not know."""

import re

from beam_events.xml.syntax import UNPARSED

_CONTROL = rb"&#(?:x0*(?:[1-8bBcCeEfF]|1[0-9a-fA-F])|0*(?:[1-8]|1[124-9]|2[0-9]|3[01]));"
_MAYBE_CONTROL = re.compile(_CONTROL)
_CONTROL_IN_CONTEXT = re.compile(rb"(%b)|%b" % (_CONTROL, UNPARSED))
# Written as themselves, these are text in XML 1.0, but line ends or errors in XML 1.1.
_RESTRICTED = rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80\xa8"
_RESTRICTED_IN_CONTEXT = re.compile(rb"(%b)|%b" % (_RESTRICTED, UNPARSED))


def holds_controls(xml: bytes) -> bool:
    """Whether only XML 1.1 can carry this text."""
    return bool(_MAYBE_CONTROL.search(xml)) and any(match[1] for match in _CONTROL_IN_CONTEXT.finditer(xml))


def mask_controls(xml: bytes) -> bytes:
    """Puts the replacement character for each control character, so that libxml2 can check the rest."""
    return _CONTROL_IN_CONTEXT.sub(lambda match: b"&#xFFFD;" if match[1] else match[0], xml)


def as_xml_1_1(xml: bytes) -> bytes:
    """The same text, spelled so that it keeps its meaning under an XML 1.1 declaration."""

    def escape(match: re.Match[bytes]) -> bytes:
        if match[1]:
            return b"&#x%X;" % ord(match[1].decode())
        if match[0].startswith(b"<![CDATA["):
            return re.sub(_RESTRICTED, lambda at: b"]]>&#x%X;<![CDATA[" % ord(at[0].decode()), match[0])
        return re.sub(_RESTRICTED, b" ", match[0])

    return _RESTRICTED_IN_CONTEXT.sub(escape, xml)
