"""`init`, then `verify`, on the source of published packages, with no edit between the two."""

import shutil
import subprocess
import sys

import pytest

from tests.support.checkouts import Checkout, statuses
from tests.support.servers import PATIENCE

pytestmark = pytest.mark.toolchains


def fetched(tmp_path, *command):
    subprocess.run(command, cwd=tmp_path, timeout=2 * PATIENCE, check=True)
    [archive] = tmp_path.iterdir()
    subprocess.run(["tar", "-xzf", archive], cwd=tmp_path, check=True)
    return next(path for path in tmp_path.iterdir() if path.is_dir())


def passes_until_broken(served, folder, eval_id, source, right, wrong):
    package = Checkout(served, folder)
    assert not any(step["required"] for step in package.json("init")["steps"])
    token = package.cli("token", "create", "--user", "member").stdout.strip()
    assert statuses(package.json("verify", "--all", "--wait", token=token))[eval_id] == "GREEN"

    package.write({source: (folder / source).read_text().replace(right, wrong)})

    run = package.json("verify", "--all", "--wait", token=token, exits=1)
    assert statuses(run)[eval_id] == "RED"


def test_an_sdist(served, tmp_path):
    download = "-m", "pip", "download", "--no-deps", "--no-binary=six", "six==1.17.0"
    folder = fetched(tmp_path, sys.executable, *download)
    passes_until_broken(served, folder, "six/tests", "six.py", "text_type = str", "text_type = int")


def test_an_npm_tarball(served, tmp_path):
    folder = fetched(tmp_path, "npm", "pack", "concat-map@0.0.1")
    passes_until_broken(served, folder, "concat-map/tests", "index.js", "i = 0", "i = 1")


def test_a_crate(served, tmp_path, debian_crates):
    if not (found := sorted(debian_crates.glob("itoa-1.*"))):
        pytest.skip("It needs Debian's librust-itoa-dev.")
    folder = shutil.copytree(found[-1], tmp_path / "itoa")
    passes_until_broken(served, folder, "itoa/tests", "src/lib.rs", "b'-'", "b'+'")
