"""The record that is being built."""

from beam_events.data_splitter.matchers import BLANK
from beam_events.text.markup import encode, escape_attribute, escape_markup

ROOT_TAG = (
    b'<records xmlns="records:2" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'
    b' xsi:schemaLocation="records:2 file://records-v2.0.xsd" version="2.0">'
)


class Draft:
    """Markup with a `%s` for each value.

    Values are kept apart so that a record's are checked for special characters all at once, which costs
    far less than one by one. Compiled steps hold these lists, so they are emptied and never replaced.
    """

    def __init__(self) -> None:
        self.markup: list[str] = []
        self.values: list[str] = []
        self.problems: list[str] = []

    def clear(self) -> None:
        self.markup.clear()
        self.values.clear()
        self.problems.clear()

    def xml(self) -> bytes:
        """Raises NotXmlText."""
        values = _attribute_values(self.values)
        record = f"<record>{''.join(self.markup) % values}</record>"
        if "" in values:  # quotes in values are escaped, so only markup can look like this
            record = record.replace(' name=""', "").replace(' value=""', "")
        return encode(record)


def attribute_value(text: str) -> str:
    return escape_attribute(text.strip(BLANK).replace("\0", ""))


def _attribute_values(values: list[str]) -> tuple[str, ...]:
    together = "".join(values).rstrip("\n")
    if not together.isprintable():
        return tuple(map(attribute_value, values))
    trimmed = map(str.strip, values)
    if "&" in together or '"' in together or "<" in together or ">" in together:
        return tuple(escape_markup("\n".join(trimmed)).split("\n"))
    return tuple(trimmed)
