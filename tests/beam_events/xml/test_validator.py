import pickle
import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from beam_events.accounting import Reject
from beam_events.errors import ConfigError
from beam_events.xml.schemas import Schemas
from beam_events.xml.validator import Validator
from tests.reading import read
from tests.support import SCHEMA, document, event, write


def xsd(body, attributes=""):
    return f'<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" {attributes}>\n{body}\n</xs:schema>'


def root_of(children):
    content = f"<xs:complexType><xs:sequence>{children}</xs:sequence></xs:complexType>"
    return f'<xs:element name="r">{content}</xs:element>'


def failures(schemas, text, **reading):
    validator = Validator(schemas)
    results = [result for batch in read(text, **reading)[0] for result in validator.validate(batch)]
    return {result.record: result.reason for result in results if isinstance(result, Reject)}


@pytest.mark.parametrize("share", [0, 0.01, 0.3, 1])
def test_exactly_the_invalid_events_fail_each_with_its_own_error(share):
    rng = random.Random(1)
    bad = {number for number in range(1, 1001) if rng.random() < share}
    events = [event(number, port=f"p{number}" if number in bad else 80) for number in range(1, 1001)]
    found = failures(Schemas(SCHEMA), document(events))
    assert found.keys() == bad
    assert all(f"'p{number}'" in reason for number, reason in found.items())


def test_a_stranger_under_the_root_hides_no_later_error():
    events = [event(1), event(2), "<Stranger/>", event(4, port="x"), event(5)]
    assert failures(Schemas(SCHEMA), document(events)).keys() == {3, 4}


@pytest.mark.parametrize(
    ("occurs", "failing"), [('maxOccurs="1"', 0), ('minOccurs="2" maxOccurs="unbounded"', 40)]
)
def test_each_record_is_judged_alone(tmp_path, occurs, failing):
    schema = write(tmp_path / "a.xsd", xsd(root_of(f'<xs:element name="e" {occurs}/>')))
    assert len(failures(Schemas(schema), "<r>" + "<e/>" * 40 + "</r>")) == failing


def test_control_characters_validate():
    assert failures(Schemas(SCHEMA), document([event(1, text="&#x1;")], version="1.1")) == {}


def test_a_schema_of_several_files_travels_and_compiles_in_sixteen_threads(tmp_path):
    folder = tmp_path / "my schémas"
    types = '<xs:simpleType name="n"><xs:restriction base="xs:int"/></xs:simpleType>'
    write(folder / "sub" / "more.xsd", xsd(types))
    write(folder / "sub" / "types.xsd", xsd('<xs:include schemaLocation="more.xsd"/>'))
    write(folder / "other.xsd", xsd('<xs:attribute name="a"/>', 'targetNamespace="urn:o"'))
    links = '<xs:include schemaLocation="sub/types.xsd"/>'
    links += '<xs:import namespace="urn:o" schemaLocation="https://example.invalid/other.xsd"/>'
    children = '<xs:element name="e" type="n" maxOccurs="unbounded"/>'
    uses = '<xs:attributeGroup name="g"><xs:attribute ref="o:a"/></xs:attributeGroup>'
    main = write(folder / "main.xsd", xsd(links + root_of(children) + uses, 'xmlns:o="urn:o"'))
    schemas = pickle.loads(pickle.dumps(Schemas(main)))
    shutil.rmtree(folder)
    with ThreadPoolExecutor(16) as pool:
        results = list(pool.map(lambda n: failures(schemas, f"<r><e>1</e><e>bad{n}</e></r>"), range(16)))
    assert all(found.keys() == {2} and f"'bad{n}'" in found[2] for n, found in enumerate(results))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('<xs:include schemaLocation="gone.xsd"/>', r"a\.xsd:2: cannot find 'gone.xsd'"),
        ('<xs:import namespace="u" schemaLocation="http://example.invalid/b.xsd"/>', "cannot find 'http://"),
        (
            '<xs:complexType name="t"><xs:assert test="a"/></xs:complexType>',
            r"a\.xsd:2: xs:assert .* XSD 1\.1",
        ),
        (root_of('<xs:any notNamespace="u"/>'), r"notNamespace belongs to XSD 1\.1"),
        ('<xs:element name="r" type="nothing"/>', r"a\.xsd:2: .*nothing"),
        ("<xs:element>", r"a\.xsd:3:\d+: not well-formed"),
    ],
)
def test_a_schema_that_cannot_work_is_refused_by_name(tmp_path, body, message):
    with pytest.raises(ConfigError, match=message):
        Schemas(write(tmp_path / "a.xsd", xsd(body)))


@pytest.mark.parametrize(
    ("attributes", "reason"),
    [
        ('xmlns="urn:e" xsi:schemaLocation="urn:e file://e-v2.1.xsd" Version="1"', "(e-v2.1.xsd)"),
        ('xmlns="urn:e" xsi:schemaLocation="urn:e file://unknown.xsd" Version="1"', "(e-v1.xsd)"),
        ('xmlns="urn:e" Version="2.1"', "(e-v2.1.xsd)"),
        ('xmlns="urn:f" Version="9"', "(f.xsd)"),
        ('xmlns="urn:e" Version="9"', "several schemas for the namespace 'urn:e'"),
        ('xmlns="urn:g"', "no schema for the namespace 'urn:g'"),
    ],
)
def test_a_folder_gives_the_schema_by_location_then_namespace_and_version(tmp_path, attributes, reason):
    for name, namespace in (("e-v1", "urn:e"), ("e-v2.1", "urn:e"), ("f", "urn:f")):
        write(tmp_path / f"{name}.xsd", xsd(root_of(""), f'targetNamespace="{namespace}"'))
    text = f'<r xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" {attributes}><e/></r>'
    assert reason in failures(Schemas(tmp_path), text)[1]
