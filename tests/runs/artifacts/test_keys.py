import pytest

from runs.artifacts.plan import Planner
from runs.trees.limits import Limits
from runs.trees.tree import FOLDER, digest_of, encode, walk
from tests.runs.artifacts.projects import (
    Link,
    Store,
    agent,
    artf,
    changed_keys,
    checked,
    human,
    keys_of,
    plan_of,
    runtime,
)

SCRIPT = {"script": {"command": "cat", "args": ["version"]}}
SCHEMA = {"properties": {"note": {"type": "string"}}}


def key_of(declared, name="e", **keys):
    return keys_of({"a/index.artf": artf("a", evals={name: declared}, **keys)})[f"a/{name}"]


def covered_files(files, name):
    """The files behind an Input, read as the server does: from own_trees and the Snapshot."""
    store = Store()
    plan = Planner(store, Limits()).plan(store.add(files))
    scope = plan.select([])
    covered = scope.covered(scope.evals[0], dict.fromkeys(scope.scripts, "1"))
    for digest, tree in scope.own_trees(scope.evals[0].named).items():
        assert digest == digest_of(encode(tree))
        assert all(entry.ref in store.all_trees for entry in tree.values() if entry.kind == FOLDER)
        store.all_trees[digest] = tree
    return {path for path, entry in walk(store, covered[name].files) if entry.kind != FOLDER}


def test_keys_never_change_between_versions():
    """Before you touch a pin, read tests/upgrades/test_pinned_keys.py, which has the others."""
    files = {
        "app/index.artf": artf("app", evals={"a": agent(), "h": human(), "r": runtime("{lib}")}),
        "lib/index.artf": artf("lib"),
        "lib/core/index.artf": artf("core"),
        "lib/core/é.txt": "text",
    }
    assert [key[:16] for key in keys_of(files).values()] == [
        "7bbcf56ad51bec3a",
        "76f4f5b27a8985c3",
        "94745000699fc9fd",
    ]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (runtime(), runtime(command="false")),
        (runtime("a", "b"), runtime("a b")),
        (runtime(), runtime(cwd=".")),
        (runtime(env={"A": "1"}), runtime(env={"A": "2"})),
        (runtime(), runtime() | {"payload": {"seed": 1}}),
        (agent(), agent("Review harder.")),
        (agent(), agent(backend="anthropic")),
        (agent(), agent(model="large")),
        (agent(), agent(reasoning="high")),
        (agent("Look."), human("Look.")),
        (human(), human(pass_schema=SCHEMA)),
        (human(pass_schema=SCHEMA), human(fail_schema=SCHEMA)),
    ],
)
def test_criteria_are_in_the_key(before, after):
    assert key_of(before) != key_of(after)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (runtime(), runtime(timeout_ms=5)),
        (runtime(), runtime() | {"mutex": ["db"], "title": "Other"}),
        (runtime(), runtime() | {"profile_variants": {"v": runtime("x")["profile"]}}),
        (runtime(env={"A": "", "B": ""}), runtime(env={"B": "", "A": ""})),
        (agent(), agent(max_tokens=5, max_tool_calls=5, timeout_ms=5)),
    ],
)
def test_how_work_is_run_is_not_in_the_key(before, after):
    assert key_of(before) == key_of(after, tags=["new"], fingerprint={})


def test_only_a_signoff_s_key_holds_its_id():
    assert key_of(human(), "legal") != key_of(human(), "design")
    assert key_of(runtime(), "old") == key_of(runtime(), "new")


def test_an_input_s_tools_are_in_an_agent_s_key_alone():
    files = {
        "a/index.artf": artf("a", evals={"model": agent("{b}"), "person": human("{b}")}),
        "b/index.artf": artf("b"),
    }
    tools = {"agent_tools": {"read": {"builtin": "read"}}}
    assert changed_keys(files, {"b/index.artf": artf("b", views=tools)}) == {"a/model"}


def test_the_target_is_told_from_its_input():
    files = {f"{name}/index.artf": artf(name, evals={"e": agent("{a} {b}")}) for name in "ab"}
    assert len(set(keys_of(files).values())) == 2


def test_a_key_covers_every_part_of_an_input_but_not_its_inputs():
    files = {
        "app/index.artf": checked("app", "{lib}"),
        "lib/index.artf": checked("lib", "{base}"),
        "lib/core/index.artf": artf("core", parts=["extra"]),
        "extra/index.artf": artf("extra"),
        "base/index.artf": artf("base"),
    }
    assert changed_keys(files, {"extra/new": ""}) == {"app/check", "lib/check"}
    assert changed_keys(files, {"base/new": ""}) == {"lib/check"}


def test_moving_a_part_within_its_whole_changes_the_whole_s_key():
    whole = {"index.artf": artf("whole", evals={"e": human()})}
    part = artf("part")
    assert keys_of({**whole, "x/index.artf": part}) != keys_of({**whole, "y/index.artf": part})


def test_only_a_command_minds_where_its_input_is():
    app = {"app/index.artf": artf("app", evals={"run": runtime("{lib}"), "see": human("{lib}")})}
    before = keys_of({**app, "lib/index.artf": artf("lib")})
    after = keys_of({**app, "moved/index.artf": artf("lib")})
    assert {each for each in before if before[each] != after[each]} == {"app/run"}


def test_moving_everything_together_keeps_the_keys():
    files = {
        "app/index.artf": artf("app", evals={"e": runtime("{lib}", command="../run.sh")}),
        "lib/index.artf": artf("lib"),
        "run.sh": "",
    }
    assert keys_of(files) == keys_of({f"sub/{path}": text for path, text in files.items()})


def test_moving_away_from_a_fixed_cwd_changes_the_key():
    app = artf("app", evals={"e": runtime("app/data", cwd=".")})
    assert keys_of({"app/index.artf": app}) != keys_of({"moved/index.artf": app})


def test_a_folder_s_own_files_leave_out_only_declarations_and_parts():
    own = {".artfignore", "node_modules/x", "src/a.pyc", "target/b", "fixtures/f.artf"}
    files = dict.fromkeys([*own, "sub/c", "src/d", "src/picked/e"], "") | {
        ".artfignore": "fixtures",
        ".artf": artf("graph"),
        "index.artf": checked("all"),
        "sub/index.artf": artf("sub"),
        "src/d.artf": artf("d"),
        "src/picks.artf": artf("picks", select=["picked"]),
    }
    assert covered_files(files, "all") == own
    assert covered_files(files, "d") == {"d"}
    assert covered_files(files, "picks") == {"picked/e"}


def test_an_aspect_covers_what_it_selects_in_other_artifacts():
    files = {"x.artf": checked("x", select=["lib"]), "lib/index.artf": artf("lib"), "lib/a": ""}
    assert covered_files(files, "x") == {"lib/a"}


@pytest.mark.parametrize(
    ("fingerprint", "expected"),
    [
        ({"files": ["src"]}, {"src/a", "src/b.log", "src/out/c"}),
        ({"ignore": ["*.log", "out/"]}, {"src/a", "top"}),
        ({"ignore": ["/top", "/a", "src/**/"]}, {"src/a", "src/b.log"}),
        ({"files": [".", "src/b.log"], "ignore": ["src"]}, {"src/b.log", "top"}),
        ({"files": ["src/out"], "ignore": ["out"]}, {"src/out/c"}),
        ({"files": ["top", "part"]}, {"top", "part/d"}),
        (SCRIPT, {"src/a", "src/b.log", "src/out/c", "top"}),
        (False, {"src/a", "src/b.log", "src/out/c", "top"}),
    ],
)
def test_a_fingerprint_chooses_files(fingerprint, expected):
    files = {f"a/{path}": "" for path in ("src/a", "src/b.log", "src/out/c", "top", "part/d")}
    files["a/index.artf"] = checked("a", fingerprint=fingerprint)
    files["a/part/index.artf"] = artf("part")
    assert covered_files(files, "a") == expected


def test_a_script_s_output_stands_for_the_files_and_is_never_remembered():
    files = {"a/index.artf": checked("a", fingerprint=SCRIPT), "a/x": ""}
    scope = plan_of(files).select([])
    assert scope.scripts["a"].arguments("/w") == ["cat", "version"]
    assert scope.keys({"a": "1"}) != scope.keys({"a": "2"})
    assert keys_of(files, a="1") == keys_of({**files, "a/x": "edited"}, a="1")


def test_another_script_that_prints_the_same_gives_another_key():
    other = {"script": {"command": "date"}}
    first, second = ({"index.artf": checked("a", fingerprint=each)} for each in (SCRIPT, other))
    assert keys_of(first, a="1") != keys_of(second, a="1")


def test_only_scripts_that_a_key_needs_are_run():
    files = {
        "index.artf": artf("whole", fingerprint=SCRIPT),
        "a/index.artf": checked("a"),
        "a/b/index.artf": artf("b", fingerprint=SCRIPT),
    }
    assert list(plan_of(files).select([]).scripts) == ["b"]


def test_whatever_covers_an_artifact_without_a_fingerprint_has_no_key():
    files = {
        "app/index.artf": checked("app", "{lib}"),
        "lib/index.artf": artf("lib"),
        "lib/live/index.artf": artf("live", fingerprint=False),
        "top/index.artf": checked("top", "{app}"),
    }
    assert [each for each, key in keys_of(files).items() if key is None] == ["app/check"]


def test_the_graph_artifact_covers_structure_and_no_file():
    files = {".artf": artf("graph", evals={"e": human()}), "a/index.artf": checked("a")}
    assert changed_keys(files, {"a/x": "", "y": ""}) == {"a/check"}
    assert changed_keys(files, {"b/index.artf": artf("b")}) == {"graph/e"}


AROUND = {
    ".artf": artf("graph"),
    "lib/index.artf": artf("lib"),
    "lib/x": "",
    "lib/y": "",
    "tools/check.sh": "",
    "hop": Link("lib"),
    "app/vendor": Link("../hop"),
    "app/check.sh": Link("../tools/check.sh"),
    "app/alias": Link("own"),
    "app/own": "",
}


@pytest.mark.parametrize(
    ("declared", "edit"),
    [
        (runtime(command="../tools/check.sh"), {"tools/check.sh": "edited"}),
        (runtime(command="tools/check.sh", cwd="."), {"tools/check.sh": "edited"}),
        (runtime(command="./check.sh"), {"tools/check.sh": "edited"}),
        (runtime("{app}/vendor/x"), {"lib/x": "edited"}),
        (runtime("{app}/vendor/x"), {"hop": Link("tools")}),
        (runtime("{app}/vendor/absent"), {"lib/absent": ""}),
        (runtime(cwd="hop"), {"hop": Link("tools")}),
        (runtime("{graph}/tools"), {"tools/new": ""}),
    ],
)
def test_what_a_command_is_sure_to_read_is_covered_wherever_it_lies(declared, edit):
    files = {**AROUND, "app/index.artf": artf("app", evals={"e": declared})}
    assert changed_keys(files, edit) == {"app/e"}
    assert changed_keys(files, {"lib/y": "edited"}) == set()


def test_a_command_that_reads_a_declaration_covers_it():
    files = {**AROUND, "app/index.artf": checked("app", "{lib}/index.artf")}
    assert changed_keys(files, {"lib/index.artf": artf("lib", tags=["x"])}) == {"app/check"}


def test_a_loose_path_is_listed_unless_an_artifact_covers_it():
    files = {**AROUND, "app/index.artf": checked("app", "{app}/alias", "{app}/check.sh")}
    assert plan_of(files).evals["app/check"].loose_paths == ("tools/check.sh",)
    assert covered_files(files, "./tools/check.sh") == {"check.sh"}


def test_a_file_artifact_that_is_a_link_covers_what_it_leads_to():
    files = {**AROUND, "app/check.sh.artf": artf("script", evals={"e": human()})}
    assert changed_keys(files, {"tools/check.sh": "edited"}) == {"script/e"}
