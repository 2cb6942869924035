import re

import pytest

from artifactize.cli.main import COMMANDS

NAMES = [name for group in COMMANDS.values() for name in group]


def test_the_help_lists_every_command(offline):
    done = offline("--help")
    assert done.code == 0
    assert set(NAMES) <= {line.partition(" ")[0] for line in done.lines}


@pytest.mark.parametrize("words", [*(n for n in NAMES if n != "manage"), "request submit"])
def test_a_command_has_help(offline, words):
    done = offline(*words.split(), "--help")
    assert (done.code, done.out.startswith(f"usage: artifactize {words} ")) == (0, True)


def test_the_version_is_printed(offline):
    assert re.fullmatch(r"artifactize \d+\.\d+\S*\n", offline("--version").out)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "usage: artifactize"),
        (["verfy"], 'Did you mean "verify"?'),
        (["run"], "required"),
        (["verify"], "Say what to verify"),
        (["verify", ""], "must not be empty"),
        (["verify", "--all", "--defer-human"], "--defer-human was removed in 0.16.0"),
        (["verify", "--all", "--jobs", "0"], "whole number from 1"),
        (["verify", "--all", "--timeout", "nan"], "number of seconds"),
        (["verify", "--all", "--detach", "--wait"], "--detach does not go with"),
        (["verify", "--eval", "docs"], "ARTIFACT/EVAL"),
        (["verify", "--all", "docs"], "not both"),
        (
            ["verify", "--all", "--reuse-only", "agent,robot"],
            "some of runtime,agent,converge,human",
        ),
        (["verify", "--al"], "unrecognized arguments"),
        (["request", "submit", "x", "--verdict", "green", "--fields", "{"], "not valid JSON"),
        (["request", "submit", "x", "--verdict", "green", "--fields", "[]"], "a JSON object"),
        (["cache", "revoke", "1"], "--reason"),
        (["token", "create", "--user", "mina"], "--project"),
        (["config", "check", "--repo", "absent"], "is not a folder"),
        (["login", "review.example.com"], "looks like https://"),
    ],
)
def test_bad_usage_exits_2_and_names_the_cause(offline, arguments, cause):
    done = offline(*arguments)
    assert (done.code, done.out) == (2, "")
    assert cause in done.err


def test_with_json_bad_usage_is_also_an_error_object(offline):
    done = offline("verify", "--json", "--jobs", "many")
    assert done.json == {"code": "usage", "detail": done.err.rstrip()}


@pytest.mark.parametrize("position", [0, 1, 2])
def test_global_options_go_before_between_or_after_the_commands(offline, tmp_path, position):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/index.artf").write_text('name = "shop"\nbasis = true')
    words = ["config", "check"]
    words[position:position] = ["--repo", "shop", "--json"]
    assert offline(*words).json["artifacts"] == 1
