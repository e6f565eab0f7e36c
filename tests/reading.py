"""Reads XML as the pipelines do, but without Beam."""

import io

from beam_events.accounting import Reject
from beam_events.inputs.model import InputFile
from beam_events.inputs.survey import FileReader
from beam_events.xml.batch import Batch
from beam_events.xml.reader import XmlFormat


def read(data, block_size=1 << 20, range_size=4 << 20, split_count=1, salvage=False):
    """The batches, the rejects and the receipt."""
    data = data if isinstance(data, bytes) else data.encode()

    def open_file(path):
        if path != "/nowhere/in.xml":
            raise FileNotFoundError(path)
        return io.BytesIO(data)

    reader = FileReader(XmlFormat(split_count, block_size), open_file, ("",), salvage, range_size)
    ranges, receipt = reader.survey(InputFile("/nowhere/in.xml", len(data)))
    elements = [element for each in ranges for element in reader.read(each)]
    return (
        [element for element in elements if isinstance(element, Batch)],
        sorted(
            (element for element in elements if isinstance(element, Reject)), key=lambda reject: reject.record
        ),
        receipt,
    )


def records_of(batches):
    return [record for batch in batches for record in batch.records]
