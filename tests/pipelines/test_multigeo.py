import gzip
import json
import os
import pty
import re
import subprocess
import sys

import pytest
from lxml import etree

from tests.support import (
    ROOT,
    ROOT_TAG,
    ROUTES,
    SCHEMA,
    delivered,
    document,
    event,
    ready_files,
    rejects_in,
    run_module,
    write,
)

BY_STYLESHEET = (f"--routes=AUS={ROUTES['AUS']},GBR={ROUTES['GBR']}",)
MIXED = [event(1), event(2, "GBR"), event(3, "USA"), event(4, port="x"), "<Event>&</Event>", event(6, "aus")]


def test_the_packaged_example_says_so_and_shows_its_results(tmp_path):
    result = run_module(
        "pipelines.multigeo", "--runner", "DirectRunner", env=os.environ | {"TMPDIR": str(tmp_path)}
    )
    (output,) = tmp_path.iterdir()
    assert (result.returncode, result.stdout.splitlines()[-1]) == (
        0,
        f"The example's results are in {output}",
    )
    assert [line.split()[:6] for line in result.stdout.splitlines()[1:3]] == [
        ["AUS", "12", "4", "8", "0", "1"],
        ["GBR", "12", "2", "9", "1", "1"],
    ]
    assert [line[:16] for line in result.stderr.splitlines()] == ["No --input or --", "1 record rejecte"]


def test_a_terminal_shows_progress(tmp_path):
    reading, terminal = pty.openpty()
    environment = os.environ | {"TMPDIR": str(tmp_path), "TERM": "xterm"}
    subprocess.run(
        [sys.executable, "-m", "pipelines.multigeo"], stderr=terminal, cwd=ROOT, env=environment, check=True
    )
    assert b"12 records" in os.read(reading, 1 << 16)


@pytest.mark.parametrize(
    "routing", [("--countries=AUS,GBR",), BY_STYLESHEET, (*BY_STYLESHEET, "--fast_path=false")]
)
def test_every_record_is_accounted_for(forward, tmp_path, routing):
    source = write(tmp_path / "in/a.xml", document(MIXED))
    summary = forward(routing=routing)
    assert (delivered(tmp_path / "out/AUS"), delivered(tmp_path / "out/GBR")) == ([1, 6], [2])
    assert [summary[name] for name in ("status", "read", "written", "rejected", "leftover")] == [
        0,
        6,
        3,
        2,
        1,
    ]
    figures = ("read", "written", "not_selected", "rejected", "files")
    assert {name: [each[figure] for figure in figures] for name, each in summary["destinations"].items()} == {
        "AUS": [6, 2, 2, 2, 1],
        "GBR": [6, 1, 4, 1, 1],
    }
    fields = ("source", "record", "line", "stage", "destination", "data")
    assert sorted([reject[name] for name in fields] for reject in rejects_in(tmp_path / "out/rejected")) == [
        [str(source), 4, 6, "validate", "AUS", MIXED[3]],
        [str(source), 5, 7, "read", None, MIXED[4]],
    ]


def test_the_summary_says_which_path_ran_and_why(forward, tmp_path):
    write(tmp_path / "in/a.xml", document(MIXED))
    slow = write(
        tmp_path / "slow.xsl",
        (ROUTES["AUS"].parent / "by-country.xsl").read_text().replace("EventSource/", "descendant::"),
    )
    found = forward("--parameters=country=AUS", routing=[f"--routes=A={ROUTES['AUS']},B={slow}"])[
        "destinations"
    ]
    assert [(each["path"], each["fast_path"], each["written"]) for each in found.values()] == [
        ("fast", 5, 2),
        ("full", 0, 2),
    ]
    assert "descendant" in found["B"]["path_reason"]


def test_leftovers_can_be_written_and_an_empty_destination_gets_no_folder(forward, tmp_path):
    write(tmp_path / "in/a.xml", document([event(1), event(2, "AUSTRIA"), event(3, None)]))
    forward("--leftover=rest")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [".state", "AUS", "rest"]
    assert delivered(tmp_path / "out/rest") == [2, 3]


def test_300_destinations_lose_nothing(forward, tmp_path):
    names = [f"C{number}" for number in range(300)]
    write(tmp_path / "in/a.xml", document(event(number, names[number % 300]) for number in range(3000)))
    assert forward(routing=[f"--countries={','.join(names)}"])["written"] == 3000
    assert all(
        delivered(tmp_path / "out" / name) == list(range(n, 3000, 300)) for n, name in enumerate(names)
    )


def test_events_keep_their_order_across_files_ranges_and_workers(forward, tmp_path):
    for index in range(2):
        events = (event(number, text="x" * 3000) for number in range(index * 4000, index * 4000 + 4000))
        write(tmp_path / f"in/{index}.xml", document(events))
    forward("--roll_size=5M", "--direct_num_workers=3", "--direct_runner_bundle_repeat=1")
    assert delivered(tmp_path / "out/AUS") == list(range(8000))
    assert not (tmp_path / "out/.state/staging").exists()


def test_a_config_gives_each_destination_its_own_settings(forward, tmp_path):
    write(tmp_path / "in/a.xml", document([*MIXED, event(7, "NO")]))
    write(tmp_path / "job/mine.xsl", (ROUTES["AUS"].parent / "by-country.xsl").read_text())
    config = """
        roll_count: 1
        leftover: rest
        destinations:
          AUS: {stylesheet: mine.xsl, parameters: {country: AUS}, schema: none, output_paths: [AUS00]}
          uk: {country: GBR, compression: gz, permissions: 0640}
          NO:
          rest: {rolled_file_name: "${destination}.xml"}
    """
    forward(routing=[f"--config={write(tmp_path / 'job/job.yaml', config)}"])
    assert (delivered(tmp_path / "out/AUS00"), len(ready_files(tmp_path / "out/AUS00"))) == ([1, 4, 6], 3)
    assert b"<Id>2<" in gzip.decompress(ready_files(tmp_path / "out/uk")[0].read_bytes())
    assert (delivered(tmp_path / "out/NO"), (tmp_path / "out/rest/rest.xml").exists()) == ([7], True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--rol_size=1M"], "unknown option --rol_size; did you mean --roll_size?"),
        (["--direct_num=1"], "unknown option --direct_num"),
        (["extra.xml"], "unexpected argument 'extra.xml'"),
        (["--indent=maybe"], "indent is true or false"),
        (["--frequency=soon"], "'soon' is not a duration"),
        (["--input=/no/such/folder/*.xml"], "/no/such/folder does not exist"),
        (["--routes=A=a.xsl"], "exactly one of"),
        (["--countries=../x"], "cannot name a destination"),
        (["--countries=rejected"], "holds the rejects"),
        (["--countries=aus"], "given twice"),
        (["--schema=/no/such.xsd"], "/no/such.xsd: No such file"),
        (["--schedule=0 1 * * * *"], "0 1 * * * ?"),
        (["--parameters=contry=AUS"], "no stylesheet has the parameter 'contry'"),
        (["--split_count=0"], "split_count"),
        (["--runner=Nonsense"], "Nonsense"),
    ],
)
def test_a_usage_error_is_one_line_and_comes_before_any_work(forward, tmp_path, capsys, arguments, message):
    assert forward(*arguments) == {"status": 2}
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (
            "destinations:\n  AUS:\n    stylesheat: a",
            "job.yaml:3: unknown key 'stylesheat'; did you mean stylesheet?",
        ),
        ("destinations:\n  AUS:\n  AUS:", "job.yaml:3: AUS is given twice"),
        ("destinations:\n  AUS:\n    roll_size: big", "job.yaml:3: 'big' is not a size"),
        ("roll_count: many", "job.yaml:1: roll_count is a whole number"),
        ("a: [", "job.yaml:1: "),
    ],
)
def test_a_config_error_names_its_line(forward, tmp_path, capsys, config, message):
    assert forward(routing=[f"--config={write(tmp_path / 'job.yaml', config)}"]) == {"status": 2}
    assert message in capsys.readouterr().err


def test_the_config_template_runs(tmp_path):
    config = ROOT / "templates/multigeo.yaml"
    assert run_module("pipelines.multigeo", f"--config={config}", f"--output={tmp_path}").returncode == 0
    found = {path.parent.name: path.read_text().count("<Event>") for path in tmp_path.glob("*/*.ready")}
    assert found == {"AUS00": 4, "GBR": 2, "elsewhere": 5}


def test_an_empty_folder_is_reported_and_is_no_error(forward, capsys):
    assert forward()["status"] == 0
    assert "No file matches" in capsys.readouterr().err


def test_an_output_inside_the_input_is_not_read_again(tmp_path):
    write(tmp_path / "a.xml", document(MIXED))
    arguments = [
        f"--input={tmp_path}",
        f"--output={tmp_path / 'out'}",
        "--countries=AUS",
        f"--schema={SCHEMA}",
    ]
    assert [run_module("pipelines.multigeo", *arguments).returncode for _ in range(2)] == [0, 0]
    assert delivered(tmp_path / "out/AUS") == [1, 6]


def printed_stylesheets(shared, folder, repair):
    (seed,) = (shared / "seeds").glob("000_*")
    texts = re.findall(r"<\?xml [^\n]*\n<xsl:stylesheet.*?</xsl:stylesheet>", seed.read_text(), re.DOTALL)
    if repair:
        texts = [re.sub(r'(xpath-default-namespace="event-logging:3)', r'\1"', text) for text in texts]
    return {
        name: write(folder / f"{name}.xsl", text) for name, text in zip(("AUS", "GBR"), texts, strict=True)
    }


def test_the_use_case_stylesheets_as_printed_are_refused_with_line_and_cause(
    forward, shared, tmp_path, capsys
):
    for name, path in printed_stylesheets(shared, tmp_path, repair=False).items():
        assert forward(routing=[f"--routes={name}={path}"]) == {"status": 2}
        (line,) = capsys.readouterr().err.splitlines()
        assert line.startswith(
            f"error: {path}:7: not well-formed XML: an attribute on this line lacks its closing quote"
        )


@pytest.mark.parametrize("stylesheets", ["use case", "benchmark"])
def test_real_stylesheets_and_the_real_schema_send_exactly_the_right_events(
    forward, shared, tmp_path, stylesheets
):
    maker = [
        sys.executable,
        ROOT / "benchmarks/make_events.py",
        tmp_path / "in",
        "--events=6000",
        "--invalid=0.01",
    ]
    counts = json.loads(subprocess.check_output(maker))
    routes = {name: ROOT / f"benchmarks/select-{name}.xsl" for name in ("AUS", "GBR")}
    routes = printed_stylesheets(shared, tmp_path, repair=True) if stylesheets == "use case" else routes
    schema = shared / "data/stroom/event-logging/event-logging-v3.2.3.xsd"
    summary = forward(
        routing=[f"--routes={','.join(f'{name}={path}' for name, path in routes.items())}"], schema=schema
    )
    events = [
        line for path in sorted((tmp_path / "in").iterdir()) for line in path.read_text().splitlines()[2:-1]
    ]
    rejects = rejects_in(tmp_path / "out/rejected")
    assert len(rejects) == counts["rejected"] > 0
    for name in routes:
        selected = [each for each in events if re.search(f"(?i)<Country>{name}<.*</Client>", each)]
        (path,) = ready_files(tmp_path / "out" / name)
        assert path.read_text().splitlines()[2:-1] == [each for each in selected if ">none<" not in each]
        assert [each["data"] for each in rejects if each["destination"] == name] == [
            e for e in selected if ">none<" in e
        ]
        etree.XMLSchema(file=str(schema)).assertValid(etree.parse(path))
        assert [summary["destinations"][name][key] for key in ("written", "fast_path")] == [
            counts[name],
            6000,
        ]


def test_the_public_example_events_give_their_stated_results(forward, shared, tmp_path):
    folder = shared / "data/stroom/event-logging"
    for path in folder.glob("examples/*/*.xml"):
        write(
            tmp_path / "in" / path.parent.name / path.name,
            path.read_text().replace("999.99.9", path.parent.name[1:]),
        )
    total = sum(len(etree.parse(path).findall("*")) for path in (tmp_path / "in").rglob("*.xml"))
    summary = forward("--leftover=all", routing=["--countries=nowhere"], schema=folder)
    rejects = rejects_in(tmp_path / "out/rejected")
    assert [(os.path.basename(each["source"]), each["record"]) for each in rejects] == [
        ("completeExamples.xml", 2),
        ("completeExamples.xml", 4),
    ]
    assert all("not expected" in each["reason"] for each in rejects)
    assert (summary["status"], summary["inputs"], summary["written"]) == (0, 26, total - 2)
    for root in (etree.parse(path).getroot() for path in ready_files(tmp_path / "out/all")):
        version = root.get("Version") if root.get("Version") > "3.2.3" else "3.2.3"
        etree.XMLSchema(file=str(folder / f"event-logging-v{version}.xsd")).assertValid(root)


def test_small_files_that_are_scanned_together_keep_their_own_events_and_faults(forward, tmp_path):
    prefixed = '<e:Events xmlns:e="event-logging:3" Version="1.0">'
    for n in range(1, 200):
        events = [
            event(n * 10, "GBR"),
            event(n * 10 + 1),
            "<Event>&</Event>" * (n % 9 == 0),
            event(n * 10 + 2),
        ]
        text = document(events[: n % 5], prefixed if n % 7 == 0 else ROOT_TAG)
        write(
            tmp_path / f"in/{n:03}.xml",
            re.sub("<(/?)(?!e:)(?=[A-Z])", r"<\1e:", text) if n % 7 == 0 else text,
        )
    summary = forward(routing=[f"--routes=AUS={ROUTES['AUS']}"])
    expected = [n * 10 + k for n in range(1, 200) for k, needed in ((1, 2), (2, 4)) if n % 5 >= needed]
    assert (summary["status"], sorted(delivered(tmp_path / "out/AUS"))) == (0, expected)
    rejected = [(each["source"][-7:], each["line"]) for each in rejects_in(tmp_path / "out/rejected")]
    assert sorted(rejected) == [(f"{n:03}.xml", 5) for n in range(9, 200, 9) if n % 5 >= 3]
