import hashlib
import re

import pytest

from beam_events.errors import ConfigError
from beam_events.xslt import saxon
from beam_events.xslt.stylesheet import Stylesheet
from tests.beam_events.stroom.calling import batch_of, each_record, evaluate, module, run, value_of
from tests.support import write


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (
            "s:numeric-ip(a)",
            {
                "192.168.1.1": "3232235777",
                "::ffff:0.0.1.0": "256",
                "1::": str(1 << 112),
                "1.2.3.256": "rejected: stroom:numeric-ip: not an IP address: '1.2.3.256'",
                "localhost": "rejected: stroom:numeric-ip: not an IP address: 'localhost'",
            },
        ),
        (
            "s:hex-to-dec(a)",
            {"2A": "42", "-ff": "-255", "7" + "f" * 15: str(2**63 - 1), "f" * 16: "", "g": ""},
        ),
        ("s:hex-to-oct(a)", {"2A": "52", "0": "0", "-1": "1" + "7" * 21}),
        (
            "s:hex-to-string(a, b)",
            {
                ("74 c3 a9", "UTF-8"): "té",
                ("0074", "UTF-16"): "t",
                ("80", "windows-1252"): "€",
                ("0041", "UTF-8"): "\ufffdA",
                ("7", "UTF-8"): "",
                ("74", "rot13"): "rejected: stroom:hex-to-string: cannot read '74' as hexadecimal rot13",
            },
        ),
        ("s:encode-url(a)", {"a b+c/é*~_%20": "a+b%2Bc%2F%C3%A9*%7E_%2520"}),
        ("s:decode-url(a)", {"a+b": "a b", "a+%2B%C3%A9%F0%9F%98%80": "a +é😀", "100%": ""}),
        (
            "s:hash(a, b, c)",
            {
                ("é\ufdd0<\t\n", "", ""): hashlib.sha256("é\ufdd0<\t\n".encode()).hexdigest(),
                ("v", "MD5", "salt"): hashlib.md5(b"saltv").hexdigest(),
                ("v", "sha-512", ""): hashlib.sha512(b"v").hexdigest(),
                ("", "", "salt"): "",
                ("v", "CRC", ""): "rejected: stroom:hash: unknown algorithm 'CRC'",
            },
        ),
        (
            "s:hash(s:hash(a))",
            {"v": hashlib.sha256(hashlib.sha256(b"v").hexdigest().encode()).hexdigest(), "": ""},
        ),
        (
            "string-join(s:parse-uri(a)/Q{uri}*[string()] ! (name() || '=' || .), ' ')",
            {
                "http://me@h:81/a%20b?q=1#f": "authority=me@h:81 fragment=f host=h path=/a b port=81 query=q=1 "
                "scheme=http schemeSpecificPart=//me@h:81/a b?q=1 userInfo=me",
                "mailto:a@b": "scheme=mailto schemeSpecificPart=a@b",
                "a b": "",
            },
        ),
        ("s:meta(a), s:feed-attribute(a)", {"myhost": "gate gate", "FEED": "WEB WEB", "none": ""}),
        ("s:feed-name(), s:source-id(), s:part-no(), s:search-id()", {"": "WEB id7 1"}),
        ("s:record-no(), s:source()/*/(*:recordNo, *:lineFrom)", {"x": "1 1 10", "y": "2 2 20"}),
        (
            "s:log(a, 'oh'), 'kept'",
            {
                "warn": "kept",
                "Error": "rejected: stroom:log ERROR: oh",
                "INFO": "kept",
                "FATAL": "rejected: stroom:log FATAL: oh",
                "loud": "rejected: stroom:log: unknown severity loud: oh",
            },
        ),
    ],
)
def test_results(tmp_path, call, expected):
    assert dict(zip(expected, evaluate(tmp_path, call, expected), strict=True)) == expected


def test_json_keeps_repeated_keys_and_the_spelling_of_numbers(tmp_path):
    sheet = each_record(tmp_path, '<xsl:copy-of select="s:json-to-xml(a)"/>')
    good, empty, bad = run(sheet, batch_of(['{"k": [1.50, null], "k": "\\u00e9"}', "", "{"]))
    assert good == (
        '<map xmlns="http://www.w3.org/2013/XSL/json"><array key="k"><number>1.50</number><null/></array>'
        '<string key="k">é</string></map>'
    )
    assert (empty, bad[:30]) == ("", "rejected: stroom:json-to-xml: ")


def test_current_time_has_the_standard_form(tmp_path):
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", evaluate(tmp_path, "s:current-time()")[0])


def test_pipeline_name_and_dictionaries(tmp_path):
    write(tmp_path / "words" / "Admins.txt", "ann\nbo")
    write(tmp_path / "words" / "Hosts.Dictionary.0a-1b.txt", "gate")
    write(tmp_path / "words" / "Hosts.Dictionary.0a-1b.meta", "{}")
    names = ["Admins", "Hosts", "0a-1b", "../main.xsl"]
    options = {"pipeline": "P", "dictionaries": str(tmp_path / "words")}
    found = evaluate(tmp_path, "s:pipeline-name(), s:dictionary(a)", names, **options)
    assert found == ["P ann\nbo", "P gate", "P gate", "P"]


def test_try_does_not_hide_a_logged_error(tmp_path):
    sheet = each_record(tmp_path, f"""<xsl:try>{value_of("s:log('ERROR', 'no')")}<xsl:catch/></xsl:try>""")
    assert run(sheet, batch_of("xy")) == ["rejected: stroom:log ERROR: no"] * 2


def test_a_hash_that_never_settles_rejects_its_record(tmp_path):
    reason = "rejected: the arguments of a stroom: function still change after 50 runs"
    assert evaluate(tmp_path, "s:hash(generate-id())") == [reason]


def test_own_functions_stay_and_outrank_the_library(tmp_path):
    write(tmp_path / "Shared.xsl", module('<xsl:function name="s:feed-name">mine</xsl:function>'))
    own = '<xsl:import href="Shared"/><xsl:function name="s:json">own</xsl:function>'
    assert evaluate(tmp_path, "s:feed-name() || s:json() || s:meta('Feed')", top=own) == ["mineownWEB"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (value_of("s:link(a)"), "stroom:link is not supported; define it"),
        (
            '<x y="{{a}} {a => s:host-name()}"/>',
            "stroom:host-name is not supported, since a stylesheet may not call",
        ),
        ('<x xsl:expand-text="yes">it\'s {Q{stroom}random()}</x>', "stroom:random is not supported"),
        (value_of("s:lookup('M', a)"), "stroom:lookup needs reference data"),
        (value_of("s:get('k')"), "stroom:get can read only what this stylesheet has put"),
        (value_of("s:meta()"), r"XPST0017 .*\{stroom\}meta"),
    ],
)
def test_refusals(tmp_path, content, cause):
    with pytest.raises(ConfigError, match=rf"main\.xsl:2: {cause}"):
        saxon.check_compiles(each_record(tmp_path, content))


def test_strings_and_comments_are_not_calls(tmp_path):
    sheet = each_record(tmp_path, "s:link() " + value_of("'s:link()' (: it's (: :) s:link() :)"))
    assert (sheet.functions, run(sheet, batch_of("x"))) == (frozenset(), ["s:link() s:link()"])


def test_xslt_1_gets_the_library(tmp_path):
    body = f'<xsl:template match="/"><out><e>{value_of("s:hex-to-dec(//r/*)")}</e></out></xsl:template>'
    sheet = Stylesheet(write(tmp_path / "old.xsl", module(body, 'version="1.0"')))
    assert run(sheet, batch_of([("ff", "1"), ("10", "1")])) == ["255", "16"]


def test_the_library_opens_no_way_to_other_files(tmp_path):
    secret = write(tmp_path / "secret.txt", "secret")
    found = evaluate(tmp_path, "s:feed-name(), unparsed-text(a)", [secret.as_uri()] * 2)
    assert [each.startswith("rejected: main.xsl:2: FOUT1170") for each in found] == [True, True]
