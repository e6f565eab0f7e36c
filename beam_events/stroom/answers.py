"""Answers the questions that the library cannot answer in XSLT. Each answer depends on the question alone."""

import codecs
import hashlib
import ipaddress
import re
from collections.abc import Callable
from urllib.parse import unquote, unquote_plus

from beam_events.errors import ConfigError
from beam_events.stroom.date_reading import describe_day, describe_shape
from beam_events.stroom.date_writing import describe_spelling
from beam_events.stroom.times import Answer, warning

_SEPARATOR = "\ufdd0"
_DIGESTS = {
    **{name: name.lower() for name in ("MD5", "SHA1", "SHA224", "SHA256", "SHA384", "SHA512")},
    **{f"SHA3{bits}": f"sha3_{bits}" for bits in (224, 256, 384, 512)},
    **{f"SHA512/{bits}": f"sha512_{bits}" for bits in (224, 256)},
    "SHA": "sha1",
    "": "sha256",
}
_BAD_ESCAPE = re.compile(r"%(?![0-9a-fA-F]{2})")
_NOT_IN_A_URI = re.compile(r"""[\s"<>\\^`{|}\x00-\x1f\x7f-\x9f]|#.*#""")
_URI = re.compile(
    r"(?:(?P<scheme>[A-Za-z][A-Za-z0-9+.-]*):)?"
    r"(?P<schemeSpecificPart>(?://(?P<authority>[^/?#]*))?(?P<path>[^?#]*)(?:\?(?P<query>[^#]*))?)"
    r"(?:#(?P<fragment>.*))?"
)
_SERVER = re.compile(r"(?:(?P<userInfo>[^@]*)@)?(?P<host>[\w.-]+|\[[\w:.%]+\])(?::(?P<port>[0-9]*))?")
_URI_PARTS = "authority fragment host path port query scheme schemeSpecificPart userInfo".split()
_NOT_IN_XML = re.compile("[\x00\ud800-\udfff\ufffe\uffff]")


def answer(question: str) -> Answer:
    kind, _, rest = question.partition(_SEPARATOR)
    function = _KINDS[kind]
    try:
        return function(*rest.split(_SEPARATOR, function.__code__.co_argcount - 1))
    except ConfigError as error:  # a date pattern that was computed at run time
        return warning(f"format-date: {error}")


def is_about_dates(question: str) -> bool:
    """These questions are few, and come again and again."""
    return question.partition(_SEPARATOR)[0] in ("shape", "day", "spelling")


def _error(problem: str) -> Answer:
    return {"severity": "error", "problem": problem}


def _for_xml(text: str) -> str:
    return _NOT_IN_XML.sub("\ufffd", text)


def _hash(algorithm: str, text: str) -> Answer:
    name = _DIGESTS.get(algorithm.strip().upper().replace("-", ""), "")
    if name not in hashlib.algorithms_available:
        return _error(f"hash: unknown algorithm {algorithm!r}")
    return {"text": hashlib.new(name, text.encode(), usedforsecurity=False).hexdigest()}


def _hex_to_string(charset: str, digits: str) -> Answer:
    digits = "".join(digits.split())
    if len(digits) % 2:
        return warning(f"hex-to-string: an odd number of digits: {digits}")
    try:
        data, name = bytes.fromhex(digits), codecs.lookup(charset).name
        # Without a byte order mark, Java reads these as big-endian.
        if name in ("utf-16", "utf-32") and not data.startswith((b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")):
            name += "-be"
        return {"text": _for_xml(data.decode(name, "replace"))}
    except (ValueError, LookupError):
        return _error(f"hex-to-string: cannot read {digits!r} as hexadecimal {charset}")


def _decode_url(text: str) -> Answer:
    if _BAD_ESCAPE.search(text):
        return warning(f"decode-url: a % lacks its two digits: {text}")
    return {"text": _for_xml(unquote_plus(text))}


def _parse_uri(text: str) -> Answer:
    uri = None if _NOT_IN_A_URI.search(text) or _BAD_ESCAPE.search(text) else _URI.fullmatch(text)
    if not uri:
        return warning(f"parse-uri: not a URI: {text}")
    server = _SERVER.fullmatch(uri["authority"] or "")
    parts = uri.groupdict() | (server.groupdict() if server else {})
    if uri["scheme"] and not uri["schemeSpecificPart"].startswith("/"):  # opaque, as mailto: is
        parts |= {"path": "", "query": ""}
    return {"parts": [[name, _for_xml(unquote(parts.get(name) or ""))] for name in _URI_PARTS]}


def _numeric_ipv6(text: str) -> Answer:
    try:
        address = ipaddress.IPv6Address(text.removeprefix("[").removesuffix("]"))
    except ValueError:
        return _error(f"numeric-ip: not an IP address: {text!r}")
    return {"text": str(int(address.ipv4_mapped or address))}


_KINDS: dict[str, Callable[..., Answer]] = {
    "shape": describe_shape,
    "day": describe_day,
    "spelling": describe_spelling,
    "hash": _hash,
    "hex": _hex_to_string,
    "url": _decode_url,
    "uri": _parse_uri,
    "ipv6": _numeric_ipv6,
}
