import json
import random
from contextlib import suppress

import pytest

from runs.errors import LimitExceeded, Refusal
from runs.iterations.manifests.manifest import Backend, Budget, Manifest
from runs.iterations.manifests.manifest_file import read_manifest
from runs.iterations.manifests.names import cell_id, folder_names
from tests.support.matrices import manifest_of, replays

TOML = """\
name = "Prompts"
base-dir = "."
metadata = { written = 2026-05-01 }

[budget]
max-runs = 0
max_cost_usd = 2

[[scenarios]]
backend.path = "transcripts/green.jsonl"

[[scenarios]]
backend = { kind = " Mock", scenario = "single_green" }

[[variants]]
max-tool-calls = 4
model_route = "local/small"
"""


def problems(name, text):
    with pytest.raises(Refusal) as refusal:
        read_manifest(name, text.encode())
    return refusal.value.detail.splitlines()


@pytest.mark.parametrize("text", [TOML, "\ufeff" + TOML.replace("\n", "\r\n")])
def test_defaults_and_both_spellings_are_understood(text):
    manifest = read_manifest("m.toml", text.encode())
    assert (manifest.id, manifest.base_dir) == ("Prompts", ".")
    assert manifest.metadata == {"written": "2026-05-01"}
    assert manifest.budget == Budget(max_cost_usd=2.0, max_runs=0)
    assert [(each.id, each.backend) for each in manifest.scenarios] == [
        ("green", Backend("replay", "transcripts/green.jsonl")),
        ("single_green", Backend("mock", None, "single_green")),
    ]
    [variant] = manifest.variants
    assert (variant.id, variant.model_route, variant.max_tool_calls) == (
        "variant_1",
        "local/small",
        4,
    )


def test_without_variants_there_is_one_called_default():
    assert [v.id for v in read_manifest("m.json", replays("a").encode()).variants] == ["default"]


def test_the_normalised_form_reads_back_the_same():
    manifest = read_manifest("m.toml", TOML.encode())
    saved = json.dumps(manifest.as_json())
    assert read_manifest("iteration.json", saved.encode()) == manifest
    assert Manifest.from_json(json.loads(saved)) == manifest


def test_every_fault_is_reported_with_its_line():
    text = TOML.replace("max-tool-calls", "max-tool-cals").replace("max-runs = 0", "max-runs = -1")
    text = text.replace("green.jsonl", "single_green.jsonl") + 'model-route = "other"\n'
    assert problems("m.toml", text) == [
        "m.toml:6: budget.max-runs: This must be between 0 and 1,000,000,000,000.",
        'm.toml:12: scenarios[1].id: Duplicate id "single_green": scenarios[0] has it too. '
        "Give each an id of its own.",
        'm.toml:16: variants[0].max-tool-cals: Unknown key. Did you mean "max_tool_calls"?',
        "m.toml:17: variants[0].model_route: This is also set as model-route.",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{}", "at least one scenario"),
        ("[]", "is a JSON object"),
        ('{\n"id": }', "m.json:2: This is not valid JSON"),
        ('{"id": "a", "id": "b"}', "repeats a key"),
        ('{"scenarios": [{}]}', "needs the path"),
        ('{"scenarios": [{"backend": {"kind": "moc"}}]}', 'Did you mean "mock"?'),
        (replays("a", variants=[{"max_cost_usd": "1"}]), "not a string"),
        (replays("a", variants=[{"max_tool_calls": True}]), "Expected a whole number"),
        (replays("a", variants=[{"id": "x"}, {"id": "x"}]), 'Duplicate id "x"'),
        (replays("a", _type="merge_captain_golden"), "_type"),
        (replays("a", version=2), "Only version 1"),
    ],
)
def test_a_fault_is_named(text, cause):
    assert cause in problems("m.json", text)[0]


def test_a_character_that_only_looks_right_is_named():
    assert "U+00A0 (no-break space)" in problems("m.toml", TOML.replace("= ", "=\xa0"))[0]


def test_a_manifest_past_a_limit_is_refused_by_the_limits_name():
    with pytest.raises(LimitExceeded, match="manifest_bytes"):
        read_manifest("m.toml", b"#" * (1024**2 + 1))
    with pytest.raises(LimitExceeded, match=r"iteration_cells.*100,489"):
        manifest_of(map(str, range(317)), map(str, range(317)))


def test_any_value_at_any_key_is_read_or_refused():
    dice = random.Random(5)
    saved = json.dumps(read_manifest("m.toml", TOML.encode()).as_json())
    for _ in range(300):
        data = json.loads(saved)
        scenario = data["scenarios"][0]
        table = dice.choice(
            [data, data["budget"], scenario, scenario["backend"], *data["variants"]]
        )
        table[dice.choice([*table])] = dice.choice(
            [None, "", -1, 1.5, 10**400, True, [None], {"": 1}]
        )
        with suppress(Refusal):
            assert read_manifest("m.json", json.dumps(data).encode()).total > 0


def test_ids_never_collide_or_escape_as_folders():
    ids = [
        "green-pr",
        "v1.2",
        "a/b",
        "a.b",
        "A_b",
        "..",
        "한글",
        "가나",
        "NUL",
        "x" * 300,
        "x" * 301,
    ]
    names = folder_names(ids)
    assert names[:2] == ["green-pr", "v1_2"]
    assert len({name.lower() for name in names} - {"nul"}) == len(ids)
    assert not any({"/", "."} & set(name) or len(name) > 255 for name in names)


def test_two_cells_never_share_an_id():
    dice = random.Random(5)
    words = {"".join(dice.choices("a:\\", k=dice.randint(1, 4))) for _ in range(200)}
    assert len({cell_id(one, other) for one in words for other in words}) == len(words) ** 2
    assert cell_id("green-pr", "qwen:7b") == "green-pr::qwen:7b"
