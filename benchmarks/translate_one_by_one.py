"""The script baseline: split, transform on saxonche, validate with lxml and write, one record at a time.

Arguments: IN_DIR OUT_DIR SCHEMA.xsd STYLESHEET PATTERN FIELD...
"""

import re
import sys
from pathlib import Path
from xml.sax.saxutils import quoteattr

from lxml import etree
from saxonche import PySaxonProcessor


def main(logs: str, out: str, schema_path: str, stylesheet: str, pattern: str, *fields: str) -> None:
    saxon = PySaxonProcessor(license=False)
    executable = saxon.new_xslt30_processor().compile_stylesheet(stylesheet_file=stylesheet)
    schema, split = etree.XMLSchema(file=schema_path), re.compile(pattern).match
    Path(out).mkdir()
    for log in sorted(Path(logs).iterdir()):
        with open(log, encoding="utf-8") as lines, open(Path(out, f"{log.name}.ready"), "wb") as events:
            events.write(b'<Events xmlns="event-logging:3" Version="1.0">\n')
            for match in filter(None, map(split, lines)):
                pairs = zip(fields, match.groups(), strict=True)
                data = "".join(f'<data name="{name}" value={quoteattr(value)}/>' for name, value in pairs)
                record = saxon.parse_xml(
                    xml_text=f'<records xmlns="records:2"><record>{data}</record></records>'
                )
                root = etree.fromstring(executable.transform_to_string(xdm_node=record).encode())
                if schema.validate(root):
                    events.writelines(etree.tostring(event) + b"\n" for event in root)
            events.write(b"</Events>\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
