"""Runs tests, and fails unless some passed. Most runners exit 0 when they find none.

Usage: tested.py pytest|unittest|cargo|script COMMAND...
"""

import os
import re
import subprocess
import sys

COLOUR = re.compile(r"\x1b\[[0-9;]*m")
SOME_PASSED = {
    "pytest": r"^=.*\b[1-9]\d* passed\b",
    "unittest": r"^Ran ([1-9]\d*) tests? in .*\s+OK(?! \(skipped=\1\))",
    "cargo": r"^test result: ok\. [1-9]",
    "script": r"^\W*(pass +[1-9]|[1-9]\d* (tests? )?pass|Tests:? .*\b[1-9]\d* passed)",
}
# A script may run anything, and say nothing. These are what the usual runners say of no tests.
NONE_PASSED = (
    r"^\W*((pass|tests) +0\b|0 (tests? )?pass|0 specs|1\.\.0\b|No tests? (files )?found"
    r"|Tests:? +\d+ (skipped|todo))"
)
TEST_FILE = re.compile(r"(^|/)_*(tests?|specs?)_*/|(^|[/._-])(tests?|spec)([._-][^/]*)?\.\w+$")


def has_test_files() -> bool:
    for folder, inner, names in os.walk("."):
        inner[:] = [name for name in inner if name != "node_modules" and name[0] != "."]
        if any(TEST_FILE.search(f"{folder}/{name}") for name in names):
            return True
    return False


def has_passes(runner: str, output: str) -> bool:
    text = COLOUR.sub("", output).replace("\u2139", "#")
    if re.search(SOME_PASSED[runner], text, re.MULTILINE):
        return True
    return runner == "script" and not re.search(NONE_PASSED, text, re.M) and has_test_files()


def main(runner: str, *command: str) -> int:
    if runner == "pytest":
        report = os.path.join(os.environ["ARTIFACTIZE_OUTPUT_DIR"], "junit.xml")
        command += ("--verbosity=0", f"--junitxml={report}")
    output = bytearray()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env={**os.environ, "CI": "true"}
    ) as tests:
        for line in tests.stdout or ():
            output += line
            sys.stdout.buffer.write(line)
            sys.stdout.flush()
    if tests.returncode < 0:  # A crash is no verdict, so this script ends the same way.
        os.kill(os.getpid(), -tests.returncode)
    if tests.returncode == 0 and not has_passes(runner, output.decode(errors="replace")):
        print("No test passed, so nothing was checked.")
        return 1
    return tests.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
