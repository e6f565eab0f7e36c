"""The `stroom:` functions, as XSLT modules."""

import re
from functools import cache
from pathlib import Path

STROOM = "stroom"
LIBRARY = "urn:beam-events:library"
"""The namespace of the library's own names."""

LOOKUPS = frozenset({"lookup", "bitmap-lookup"})
OF_THE_RECORD = frozenset({"record-no", "line-from", "source", "get"})
"""These need a parameter that differs from one record to the next."""
SILENT = frozenset(
    """meta feed-attribute feed-name pipeline-name current-time source-id stream-id part-no search-id
    encode-url""".split()
)
"""These never send a message."""


def modules() -> list[Path]:
    return sorted(Path(__file__).parent.glob("*.xsl"))


@cache
def functions() -> frozenset[str]:
    text = "".join(module.read_text("utf-8") for module in modules())
    return frozenset(re.findall(r'<xsl:function name="stroom:([\w-]+)"', text))
