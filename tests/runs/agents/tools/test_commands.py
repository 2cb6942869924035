import json
import sys
from base64 import b64encode

import pytest

from runs.agents.conversation import Failure, Image
from runs.states import ErrorCode
from tests.runs.agents.review.reviews import declared, reviewed
from tests.runs.artifacts.projects import Executable, Link
from tests.support.agent_tools import diagram

ANY = {"type": "object", "properties": {"a": {}, "b": {}}}
PNG = {"type": "image", "mimeType": "image/png"}
TEXT = {"type": "text", "text": "hello"}


def tool(protocol, command, *args, **keys):
    return {
        "t": {"description": "T.", "protocol": protocol, "command": command, "args": args} | keys
    }


def shell(protocol, script, *args, files=None, **keys):
    return {
        "app/index.artf": reviewed(tools=tool(protocol, "sh", "t.sh", *args, **keys)),
        "app/t.sh": script,
        **(files or {}),
    }


def replying(reply):
    text = reply if isinstance(reply, str) else json.dumps(reply)
    script = 'cp d.png "$ARTIFACTIZE_OUTPUT_DIR"; ln -s "$PWD/d.png" "$ARTIFACTIZE_OUTPUT_DIR/link"'
    script += '; echo NOISE >&2; sed "s|@OUT|$ARTIFACTIZE_OUTPUT_DIR|" reply'
    return shell("json", script, files={"app/reply": text, "app/d.png": diagram()})


def test_a_command_finds_only_covered_files_at_their_snapshot_paths(running):
    tools = tool("plain", "../bin/show", execution_paths=["rules"])
    case = running(
        {
            "app/index.artf": reviewed(
                instruction="See {lib}.", tools=tools, fingerprint={"ignore": ["*.log"]}
            ),
            "app/a": "",
            "app/a.log": "",
            "app/escape": Link("../.."),
            "bin/show": Executable("#!/bin/sh\ncd ..; find . ! -type d | sort"),
            "bin/other": "",
            "lib/index.artf": declared("lib"),
            "lib/l": "",
            "rules/r": "",
        }
    )
    assert case.data("t_app") == ["./app/a", "./bin/show", "./lib/l", "./rules/r"]


def test_a_command_starts_in_its_folder_even_if_no_file_there_is_covered(running):
    case = running({"a/app/index.artf": reviewed(tools=tool("plain", "pwd"))})
    assert case.data("t_app")[0].endswith("/a/app")
    assert all(case.jobs[0].trees.values()), "the store refuses an empty folder"


def test_a_json_tool_gets_absolute_paths_and_the_arguments_on_stdin(running):
    script = """
import json, os, sys
seen = [json.load(sys.stdin), sys.argv[1:], dict(os.environ)]
print(json.dumps({"content": [{"type": "json", "data": seen}]}))
"""
    args = ("t.py", "--in={core}/c", "{artifactPath}", "{artifactName}")
    tools = tool("json", sys.executable, *args, input_schema=ANY, execution_paths=["rules"])
    files = {
        "app/index.artf": reviewed(tools=tools),
        "app/t.py": script,
        "app/sub/index.artf": declared("core"),
        "app/sub/c": "",
        "rules": "",
    }
    request, argv, environment = json.loads(*running(files).data("t_app", a=[1, None]))
    tree = environment["ARTIFACTIZE_WORKSPACE_DIR"]
    assert argv == [f"--in={tree}/app/sub/c", f"{tree}/app", "app"]
    assert request == {
        "version": 1,
        "args": {"a": [1, None]},
        "context": {
            "artifactId": "app",
            "artifactPath": f"{tree}/app",
            "outputDir": environment["ARTIFACTIZE_OUTPUT_DIR"],
            "tmpDir": environment["TMPDIR"],
            "executionPaths": {"rules": f"{tree}/rules"},
            "scope": {
                "app": {"path": f"{tree}/app", "kind": "folder", "nested": {"sub": "core"}},
                "core": {"path": f"{tree}/app/sub", "kind": "folder", "nested": {}},
            },
        },
    }


def test_a_json_tool_returns_images_by_data_and_by_path(running):
    large = diagram() + bytes(3_000_000)
    blocks = [{"data": b64encode(large).decode()}, {"path": "d.png"}, {"path": "@OUT/d.png"}]
    output = running(replying({"content": [PNG | block for block in blocks]})).call("t_app")
    assert output.parts == [Image("image/png", each) for each in (large, diagram(), diagram())]


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        ({"content": [TEXT], "isError": True}, "hello"),
        ("hello", "not JSON"),
        ([TEXT], "not {content, isError?}"),
        ({"content": [TEXT], "extra": 1}, "not {content, isError?}"),
        ({"content": [TEXT, TEXT], "isError": True}, "one text block"),
        ({"content": []}, "1 to 32 blocks"),
        ({"content": [TEXT] * 33}, "1 to 32 blocks"),
        ({"content": [TEXT | {"extra": 1}]}, "other keys"),
        ({"content": [TEXT | {"text": "x" * 65_537}]}, "more than 65,536 bytes"),
        ({"content": [TEXT | {"text": "x" * 65_536}] * 17}, "too large together"),
        ({"content": [PNG | {"data": "!"}]}, "not base64"),
        ({"content": [PNG | {"path": "d.png", "mimeType": "image/jpeg"}]}, "another mimeType"),
        ({"content": [PNG | {"path": "../tree/app/d.png"}]}, "under outputDir"),
        ({"content": [PNG | {"path": "/d.png"}]}, "under outputDir"),
        ({"content": [PNG | {"path": "link"}]}, "under outputDir"),
    ],
)
def test_a_reply_that_is_an_error_or_breaks_the_protocol(running, reply, told):
    error = running(replying(reply)).error("t_app")
    assert told in error
    assert "NOISE" not in error


def test_a_reply_past_its_limit_is_refused_even_if_its_start_is_valid(running):
    script = f"echo '{json.dumps({'content': [TEXT]})}'; head -c 8388608 /dev/zero | tr '\\0' ' '"
    assert "more than 8,388,608 bytes" in running(shell("json", script)).error("t_app")


def test_a_models_text_stays_one_argument_of_a_plain_tool(running):
    case = running(shell("plain", "printf '[%s]\\n' \"$@\"", "{a}", "{{b}}={b}", input_schema=ANY))
    text = "two words; $(echo {b}) * {app}"
    assert case.data("t_app", a=text, b={"x": [1]}) == [f"[{text}]", '[{b}={"x":[1]}]']
    assert case.data("t_app", a="", b="a\0b") == ["[]", "[{b}=a\ufffdb]"]


def test_bad_arguments_start_no_command(running):
    schema = {"properties": {"a": {"type": "integer"}}}
    case = running(shell("plain", "true", "{a}", input_schema=schema))
    assert "not of type 'integer'" in case.error("t_app", a="1")
    assert "also needs: a" in case.error("t_app")
    assert case.jobs == []


def test_plain_output_is_cleaned_and_cut(running):
    assert running(shell("plain", r"printf '\033[31mred\033[0m\n'")).data("t_app") == ["red"]
    flood = running(shell("plain", "yes | head -c 200000")).text("t_app")
    assert len(flood) < 66_000
    assert flood.endswith("cut after 65,536 bytes.")


@pytest.mark.parametrize(
    ("script", "keys", "told"),
    [
        ("echo findings; echo NOISE >&2; exit 3", {}, "findings"),
        ("echo NOISE; kill -9 $$", {}, "crashed"),
        ("echo NOISE; sleep 60", {"timeout_ms": 20}, "ran out of time"),
        ("echo NOISE | tee -a t.sh; exit", {}, "changed the files"),
    ],
)
def test_a_command_that_fails_is_an_error_for_the_model(running, script, keys, told):
    error = running(shell("plain", f"{script}\n", **keys)).error("t_app")
    assert told in error
    assert "NOISE" not in error


def test_a_program_that_the_worker_lacks_ends_the_review_without_a_verdict(running):
    case = running({"app/index.artf": reviewed(tools=tool("plain", "no-such-program"))})
    with pytest.raises(Failure, match="t_app did not run") as failure:
        case.call("t_app")
    assert failure.value.code is ErrorCode.SPAWN_FAILED


def test_help_runs_its_program_and_is_no_reading(running):
    tools = {"help": {"builtin": "help", "args": ["./cli", "sub"]}}
    files = {"app/index.artf": reviewed(tools=tools), "app/cli": Executable('#!/bin/sh\necho "$@"')}
    case = running(files)
    assert case.data("help_app") == ["sub --help"]
    with pytest.raises(Failure):
        case.review.accept({"verdict": "GREEN"})


def test_a_command_of_the_target_counts_as_reading_once_it_shows_something(running):
    files = {
        "app/index.artf": reviewed(
            instruction="See {lib}.", tools=tool("plain", "sh", "-c", "{a}", input_schema=ANY)
        ),
        "app/a": "a",
        "lib/index.artf": declared("lib", tool("plain", "echo", "input")),
    }
    case = running(files)
    case.text("t_lib")
    case.text("t_app", a="true")
    case.error("t_app", a="cat a; false")
    with pytest.raises(Failure):
        case.review.accept({"verdict": "GREEN"})
    case.text("t_app", a="cat a")
    assert case.review.accept({"verdict": "GREEN"}).verdict == "GREEN"
