"""The scripts that `init` copies into a project."""

import base64
import subprocess
import sys
from pathlib import Path

import pytest

from artifactize.cli.init.checks import images, pages, tested

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
)
CARGO = "test result: ok. {} passed; 0 failed; 1 ignored\n"


@pytest.mark.parametrize(
    ("runner", "some", "none"),
    [
        ("pytest", "=== \x1b[32m10 passed\x1b[0m, 1 skipped in 1s ===", "=== 3 skipped in 1s ==="),
        ("pytest", "=== 1 failed, 1 passed in 1s ===", "=== 3 tests collected in 1s ==="),
        ("unittest", "Ran 2 tests in 1s\n\nOK (skipped=1)", "Ran 2 tests in 1s\n\nOK (skipped=2)"),
        ("unittest", "Ran 1 test in 1s\n\nOK", "Ran 0 tests in 1s\n\nOK"),
        ("cargo", CARGO.format(0) + CARGO.format(10), CARGO.format(0) * 2),
        ("script", "# pass 0\n# pass  2", "\u2139 tests 1\n\u2139 pass 0"),
        ("script", "  10 passing (4ms)", "  0 passing (1ms)"),
        ("script", "Tests:       1 skipped, 2 passed", "Tests:       3 skipped, 3 total"),
    ],
)
def test_a_run_in_which_no_test_passed_is_told_apart(runner, some, none):
    assert (tested.has_passes(runner, some), tested.has_passes(runner, none)) == (True, False)


def test_a_silent_script_is_believed_only_while_there_are_test_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("node_modules").mkdir()
    Path("node_modules/test.js").touch()
    assert not tested.has_passes("script", "> tape test/*.js")

    Path("a.spec.js").touch()
    assert tested.has_passes("script", "> node a.spec.js")
    assert not tested.has_passes("script", "No tests found, exiting with code 0")


@pytest.mark.parametrize(
    ("script", "code"),
    [("echo 1 passing", 0), ("echo 0 passing", 1), ("echo 1 passing; exit 3", 3), ("kill $$", -15)],
)
def test_the_runners_own_failure_or_crash_is_passed_on(script, code):
    command = sys.executable, "-IS", tested.__file__, "script", "sh", "-c", script
    assert subprocess.run(command, capture_output=True, check=False).returncode == code


def test_only_links_to_missing_files_and_conflicts_are_faults(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert (pages.main(), images.main()) == (1, 1)

    Path("a (1).md").write_text(
        "\ufeff[a](a%20(1).md#top) [b](<a (1).md>) [c](https://example.com/c.md) [d](/d.md)\r\n"
        "[e](../route/) `[f](f.md)` [g](g.html) [h]({{ site }}/h.md) [v](v1.2)\n"
        '```\n[i](i.md)\n```\n[j](j.md "J") <img src="k.png">\n[l]: B.rst\n'
    )
    Path("b.rst").write_text(
        ".. image:: m.png\n\n" + "\n".join(each * 7 + end for each, end in ["< ", "=\n"])
    )
    capsys.readouterr()

    assert pages.main() == 1
    assert capsys.readouterr().out.splitlines() == [
        "a (1).md:6: There is no j.md.",
        "a (1).md:6: There is no k.png.",
        "a (1).md:7: There is no B.rst.",
        "b.rst: It holds a merge conflict.",
        "b.rst:1: There is no m.png.",
        "Pages checked: 2. Faults: 5.",
    ]


def test_an_image_that_is_cut_short_or_misnamed_is_not_whole():
    assert images.is_whole(".png", PNG)
    assert not any(images.is_whole(".png", PNG[:length]) for length in range(len(PNG)))
    assert not any(images.is_whole(suffix, PNG) for suffix in (".jpg", ".gif", ".webp", ".svg"))
    assert not images.is_whole(".svg", b"<html/>")
