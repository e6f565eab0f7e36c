"""Escapes text for XML 1.1."""

import re

# U+0085 and U+2028 end a line in XML 1.1, so a parser would change them if they were written plainly.
_CONTROLS = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u2028"
_TEXT_CONTROL = re.compile(f"[{_CONTROLS}]")
_ATTRIBUTE_CONTROL = re.compile(rf"[{_CONTROLS}\t\n]")


class NotXmlText(ValueError):
    """The text holds a code point that is no character in XML."""


def escape_markup(text: str) -> str:
    """All the escaping that printable text needs, in an attribute or outside."""
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace('"', "&quot;")


def escape_attribute(text: str) -> str:
    text = escape_markup(text)
    return text if text.isprintable() else _ATTRIBUTE_CONTROL.sub(_reference, text)


def escape_text(text: str) -> str:
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return text if text.isprintable() else _TEXT_CONTROL.sub(_reference, text)


def encode(xml: str) -> bytes:
    if "\ufffe" in xml or "\uffff" in xml:
        raise NotXmlText("XML cannot hold the code points U+FFFE and U+FFFF")
    try:
        return xml.encode()
    except UnicodeEncodeError as error:
        raise NotXmlText(
            "a name or value holds an invalid byte or a lone surrogate, so is not UTF-8"
        ) from error


def _reference(control: re.Match[str]) -> str:
    return f"&#x{ord(control[0]):x};"
