"""Whatever a declaration holds, the answer is a plan or a list of Problems."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from runs.artifacts.outline import outline
from runs.artifacts.problems import InvalidDeclarations
from tests.runs.artifacts.projects import Link, agent, artf, human, plan_of, runtime, toml

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=250)

STEP = {"command": "c", "args": ["{lib}"]}
VALID = {
    "name": "app",
    "tags": ["t"],
    "parts": ["lib"],
    "fingerprint": {"files": ["x"], "ignore": ["*.log"]},
    "views": {
        "agent_tools": {"t": STEP | {"description": "d", "protocol": "json", "session": "s"}},
        "agent_sessions": {"s": {"start": STEP, "stop": STEP}},
        "human_tools": {"t": {"builtin": "open", "args": ["{artifactPath}"]}},
    },
    "evals": {
        "r": runtime("{lib}/link", cwd=".", env={"A": "b"}) | {"mutex": ["m"]},
        "a": agent("{lib}") | {"profile_variants": {"v": agent()["profile"]}},
        "h": human(pass_schema={"properties": {"x": {"type": "array", "items": {"enum": ["a"]}}}}),
    },
}
TEXT = "".join(f"{key} = {toml(value)}\n" for key, value in VALID.items())


def key_paths(value, path=()):
    if isinstance(value, dict | list | tuple):
        for step in value if isinstance(value, dict) else range(len(value)):
            yield (*path, step)
            yield from key_paths(value[step], (*path, step))


words = st.sampled_from(
    [
        *("", ".", "..", "/", "x", "app", "lib", "{app}", "{lib}/..", "{", "\\", "\n", "./x", "#"),
        *("human", "agent", "runtime", "script", "command", "select", "args", "$ref", "const"),
    ]
)
values = st.recursive(
    words | st.booleans() | st.sampled_from([0, -1, 2**63, 0.5, 1e300]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(words, inner, max_size=2),
    max_leaves=4,
)
files = st.sampled_from(["index.artf", ".artf", "x.artf", "label.artf"])


def answer_to(file, content):
    around = {"x": "", "lib/index.artf": artf("lib"), "lib/link": Link("../x")}
    try:
        plan = plan_of({**around, file: content})
        scope = plan.select([])
    except InvalidDeclarations as refusal:
        return refusal.extra()
    keys = scope.keys(dict.fromkeys(scope.scripts, "1"))
    return {**outline(plan), "keys": keys, "criteria": list(map(scope.criteria, scope.evals))}


def assert_planned_or_refused(file, content):
    answer = answer_to(file, content)
    assert answer.get("artifacts") or answer["problems"]
    assert b"\\u0000" not in json.dumps(answer, allow_nan=False, ensure_ascii=False).encode()


def test_the_sample_is_valid():
    assert len(plan_of({"index.artf": TEXT, "x": "", "lib/index.artf": artf("lib")}).evals) == 3


@seeded
@given(files, st.sampled_from(list(key_paths(VALID))), st.none() | values)
def test_any_value_at_any_key(file, path, value):
    data = holder = json.loads(json.dumps(VALID))
    for step in path[:-1]:
        holder = holder[step]
    if value is None:
        del holder[path[-1]]
    else:
        holder[path[-1]] = value
    assert_planned_or_refused(file, "".join(f"{key} = {toml(data[key])}\n" for key in data))


@seeded
@given(st.integers(0, len(TEXT)), st.integers(0, 20), st.binary(max_size=3) | words.map(str.encode))
def test_any_bytes_at_any_place(start, length, patch):
    content = TEXT.encode()
    assert_planned_or_refused("index.artf", content[:start] + patch + content[start + length :])
