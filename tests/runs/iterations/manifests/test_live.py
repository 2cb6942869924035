import json
import random
import tomllib
from contextlib import suppress

import pytest

from artifactize.cli.iterations.bundle import Bundle
from runs.errors import LimitExceeded, Refusal
from runs.iterations.cases.case import Case
from runs.iterations.manifests.files import Place
from runs.iterations.manifests.fixtures import load_forge
from runs.iterations.manifests.manifest import Judge, Manifest, Review
from runs.iterations.manifests.planning import find_manifest, read_plan
from runs.iterations.manifests.writing import write_manifest
from runs.trees.tree import EXECUTABLE
from tests.support.matrices import CountingSource, manifest_of

TOML = f"""\
id = "trial"
repeats = 3
min-pass-rate = 0.9
judge = "local/org/large"

[[scenarios]]
input = "2+2?"
columns = {{ Tone = "dry", sum = 4 }}
expect = [{{ equals = "{{sum}}" }}, {{ regex = '\\p{{Greek}}' }}]

[[scenarios]]
eval = "docs/clear"
snapshot = "{"a" * 64}"
expected-verdict = "RED"

[[datasets]]
path = "cases.csv"
columns = {{ input = "Question" }}
expect = [{{ rubric = "Agrees with {{reference}}" }}]

[[variants]]
model-route = "local/small"
system = {{ file = "system.txt" }}
prompt = "Q: {{input}}"
"""
FILES = {
    "system.txt": "\ufeffBe {tone}.\r\nBe brief.\r\n",
    "cases.csv": "Spring;;;;;\nID;Question;Tone;Reference;Not contains;not_contains 2\n"
    "q1;Capital?;warm;{tone};{input};Lyon\n;Say hi!;cold;Hi;;\n",
}
MODEL = [{"model_route": "local/small"}]


def plan_of(text, files=FILES, name="m.toml"):
    return read_plan(CountingSource({name: text, **files}).files, Place(name))


def rows_of(content, path="a.csv", **dataset):
    text = write_manifest({"datasets": [{"path": path, **dataset}], "variants": MODEL})
    return plan_of(text, {path: content}).manifest.scenarios


def test_a_live_manifest_holds_all_that_is_needed_to_play_it():
    manifest, fixtures, _ = plan_of(TOML)
    assert (manifest.is_live, manifest.samples, manifest.min_pass_rate) == (True, 12, 0.9)
    assert (manifest.judge, len(fixtures)) == (Judge("local/org/large"), 4)
    sum_, review, capital, greeting = manifest.scenarios
    assert sum_.case.expect == (("equals", "4"), ("regex", r"\p{Greek}"))
    assert (review.kind, review.review) == ("eval", Review("docs/clear", "a" * 64, "RED"))
    assert (capital.id, capital.kind, capital.description) == ("q1", "case", "cases.csv, row 3")
    assert capital.case == Case(
        "Capital?",
        {"tone": "warm", "reference": "{tone}"},
        (("not_contains", "{input}"), ("not_contains", "Lyon"), ("rubric", "Agrees with {tone}")),
    )
    [variant] = manifest.variants
    sent = greeting.case.messages(variant.system, variant.prompt)
    assert sent == ("Be cold.\nBe brief.", "Q: Say hi!")


def test_the_stored_and_the_written_forms_read_back_the_same():
    manifest = plan_of(TOML).manifest
    saved = json.dumps(manifest.as_json())
    assert Manifest.from_json(json.loads(saved)) == manifest
    assert plan_of(saved, {}, "m.json").manifest == manifest
    assert plan_of(write_manifest(manifest.as_json()), {}).manifest == manifest


def test_paths_commands_and_the_backend_may_be_written_plainly():
    text = """
    backend.kind = "live"
    scenarios = [{ backend.scenario = "single_green" }]
    datasets = [{ path = "a.csv", backend.kind = "live" }]
    variants = [
        { model-route = "a/b", prompt = "p.txt", system = "my prompts/kind" },
        { command = "python3 agent.py 'two words'", system = "Be brief." },
    ]
    """
    files = {"a.csv": "input\nhi", "p.txt": "Q: {input}\n", "my prompts/kind": "Be kind."}
    manifest = plan_of(text, files | {"agent.py": ""}).manifest
    model, agent = manifest.variants
    assert (model.prompt, model.system, agent.system) == ("Q: {input}", "Be kind.", "Be brief.")
    assert agent.command.argv == ("python3", "agent.py", "two words")
    assert [each.kind for each in manifest.scenarios] == ["playground", "case"]
    assert manifest.id == "m"


def test_a_replay_is_stored_without_live_keys():
    stored = manifest_of(["a"], ["b"]).as_json()
    keys = {*stored, *stored["scenarios"][0], *stored["variants"][0]}
    assert not keys & {"repeats", "judge", "input", "expect", "prompt", "command"}


def test_every_fault_is_reported_at_once_with_its_line():
    text = TOML.replace("0.9", "90").replace("judge =", "# =").replace("\\p{Greek}", "(")
    text = text.replace("Q: {input}", "Q: {inptu}").replace("{reference}", "{referenc}")
    with pytest.raises(Refusal) as refusal:
        plan_of(text)
    causes = [
        "m.toml:1: judge: A rubric needs judge",
        "m.toml:3: min-pass-rate: This must be between 0 and 1. For 90%, write 0.9.",
        "m.toml:9: scenarios[0].expect[1].regex: This is not a pattern",
        "m.toml:19: datasets[0].expect[0].rubric: No column fills {referenc}. Did you mean",
        'm.toml:24: variants[0].prompt: No column of the scenario "scenario_1" fills {inptu}.',
        "m.toml:24: variants[0].prompt: No column of cases.csv fills {inptu}.",
    ]
    problems = refusal.value.problems
    assert [line[: len(cause)] for line, cause in zip(problems, causes, strict=True)] == causes


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"variants": []}, "Declare a variant"),
        ({"variants": [{}]}, "needs model_route"),
        ({"variants": [{"model_route": "small"}]}, "PROVIDER/MODEL"),
        ({"variants": [MODEL[0] | {"prompt": "Be brief."}]}, "has no slot"),
        (
            {"variants": [MODEL[0] | {"prompt": "prompts/a.txt"}]},
            'no file or folder "prompts/a.txt"',
        ),
        ({"variants": [MODEL[0] | {"system": {"file": "../a.txt"}}]}, "leads outside"),
        ({"variants": [{"command": "cat | cat"}]}, "No shell runs it"),
        ({"backend": {"kind": "mock"}}, "backend.kind"),
        ({"variants": [{"command": ["python", "agent.py"]}]}, 'no file or folder "agent.py"'),
        ({"scenarios": [{"columns": {"text": "a"}}]}, "write a prompt with {text}"),
        ({"scenarios": [{"backend": {"kind": "live"}}]}, "needs an input"),
        ({"scenarios": [{"input": "a", "expect": [{"contain": "a"}]}]}, 'mean "contains"'),
        ({"scenarios": [{"input": "a", "expect": [{}]}]}, "Give one of"),
        ({"scenarios": [{"eval": "a/b", "snapshot": "a" * 64}]}, "expected_verdict: This key is"),
        ({"scenarios": [{"input": "a"}, {"backend": {"path": "m.json"}}]}, "two manifests"),
        ({"scenarios": [{"backend": {"kind": "live", "path": "m.json"}}]}, "backend.path: m.json"),
        ({"scenarios": [{"backend": {"path": "m.json"}}], "repeats": 2}, "for live scenarios"),
    ],
)
def test_a_fault_is_named(changes, cause):
    text = json.dumps({"scenarios": [{"input": "a"}], "variants": MODEL} | changes)
    with pytest.raises(Refusal) as refusal:
        plan_of(text, {}, "m.json")
    assert cause in refusal.value.detail.splitlines()[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("input,Not contain\na,b", '"Not contain" would check nothing'),
        ("input,__expected\na,contains: b", "would check nothing"),
        ("input,equals\na,b\n,c", "a.csv, row 3: The input is empty"),
        ("input,not_contains\na,#N/A", "holds the error #N/A"),
        ("input,regex\na,(\nb,[", 'row 3: "regex": This is not a pattern'),
        ("id,input\n1,a\n1,b", 'row 3: Duplicate id "1": a.csv, row 2 has it too'),
        ("question,equals\na,b", "There is no input in a.csv"),
    ],
)
def test_a_fault_in_a_dataset_is_named(content, cause):
    with pytest.raises(Refusal, match=cause):
        rows_of(content)


def test_a_row_keeps_its_id_when_rows_are_added_or_its_expectation_changes():
    before = [each.id for each in rows_of("input,equals\nSay hi!,a\nSay hi!,b\nBye,c", limit=2)]
    after = [each.id for each in rows_of("input\nNew\nSay hi!\nSay hi!")]
    assert before == after[1:]
    assert before[0].startswith("say-hi-")


def test_an_array_in_json_lines_gives_several_expectations():
    [row] = rows_of('{"input": "a", "not_contains": ["b", "c"], "equals": [1]}', "a.jsonl")
    assert row.case.expect == (("not_contains", "b"), ("not_contains", "c"), ("equals", "[1]"))


def test_repeats_count_against_the_limit():
    text = 'repeats = 1000\ndatasets = [{path = "a.csv"}]\nvariants = [{model_route = "a/b"}]'
    source = CountingSource({"m.toml": text, "a.csv": "input\n" + "a\n" * 101, "b.toml": ""})
    with pytest.raises(LimitExceeded, match=r"iteration_cells.*101,000"):
        read_plan(source.files, Place(find_manifest(source.files)))


def test_any_value_at_any_key_is_read_or_refused():
    dice = random.Random(9)
    odd = [None, "", "{x}", -1, 1.5, True, [], [None], [[1]], [""], {"": 1}, {"file": 1}]
    for _ in range(300):
        data = tomllib.loads(TOML + '[[variants]]\ncommand = ["cat"]\nfiles = ["cases.csv"]')
        case, [dataset] = data["scenarios"][0], data["datasets"]
        tables = data, dataset, dataset["columns"], case["columns"], *case["expect"]
        table = dice.choice([*tables, *data["scenarios"], *data["variants"]])
        table[dice.choice([*table])] = dice.choice(odd)
        with suppress(Refusal):
            assert plan_of(json.dumps(data), name="m.json").manifest.total > 0


def test_a_command_is_uploaded_with_just_the_files_that_it_names(tmp_path):
    text = """
        scenarios = [{ id = "single_green", backend.kind = "live" }]
        datasets = [{ path = "../cases.csv" }]
        variants = [{ command = ["./agent", "/bin/sh", "-v"], files = ["lib"] }]
    """
    contents = {"x/m.toml": text, "cases.csv": "input\na"}
    contents |= dict.fromkeys(["x/agent", "x/lib/a/b.py", "x/lib/.env", "x/other.py"], "")
    for path, content in contents.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(content)
    (tmp_path / "x/agent").chmod(0o755)
    bundle = Bundle(str(tmp_path / "x/m.toml"))
    on_the_server = read_plan(bundle.files, bundle.place)
    assert on_the_server.manifest.variants == bundle.plan.manifest.variants
    program = on_the_server.manifest.variants[0].command
    assert (program.cwd, program.paths) == ("x", ("x/agent", "x/lib/a/b.py"))
    assert len(bundle.inputs) == 4
    assert any(
        t["agent"].kind == EXECUTABLE
        for t in bundle.trees(bundle.all_trees).values()
        if "agent" in t
    )
    assert load_forge(on_the_server.fixtures[0], bundle.files).name == "single_green"
