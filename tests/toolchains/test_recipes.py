"""The declarations in docs/recipes.md, with real package managers and a real dependency each."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.checkouts import Checkout
from tests.support.servers import PATIENCE

pytestmark = pytest.mark.toolchains

RECIPES = Path(__file__).parents[2] / "docs/recipes.md"


class Recipe(Checkout):
    """Verified by a member of a Project that is not trusted, so confined or not at all."""

    def follow(self, heading, files):
        section = RECIPES.read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
        self.write(dict(re.findall(r"```toml\n# (\S+)\n(.*?)```", section, re.DOTALL)) | files)
        self.token = self.cli("token", "create", "--user", "member").stdout.strip()

    def lock(self, folder, *command):
        place = {"cwd": self.folder / folder, "env": self.server.env}
        subprocess.run(command, **place, timeout=PATIENCE, check=True)

    def log_of_new(self, verdict):
        done = self.cli("verify", "--all", "--wait", "--json", token=self.token)
        assert '"requests"' in done.stdout, done.stdout + done.stderr
        run = json.loads(done.stdout)
        assert not run["error"]
        [self.request] = run["requests"]
        log = self.cli("request", "logs", self.request["id"]).stdout
        assert (self.request["status"], self.request["reused"]) == (verdict, False), (run, log)
        return log

    def evidence(self, path):
        done = self.cli("evidence", "get", self.request["id"], path)
        assert done.returncode == 0, done.stderr
        return done.stdout


@pytest.fixture
def recipe(served, tmp_path):
    return Recipe(served, tmp_path / "checkout")


PYTHON_TEST = """
import os, pathlib, humanize, shop

def test_size():
    installed = os.stat(humanize.__file__).st_mtime_ns
    pathlib.Path(os.environ["ARTIFACTIZE_OUTPUT_DIR"], "installed").write_text(str(installed))
    assert shop.size(3000) == "3.0 kB"
"""
NODE_TEST = """
const fs = require("node:fs");
const installed = fs.statSync("node_modules/.package-lock.json").mtimeMs;
fs.writeFileSync(process.env.ARTIFACTIZE_OUTPUT_DIR + "/installed", String(installed));
require("node:assert").equal(require("./waits").wait("2s"), 2000);
"""


def test_pytest(recipe):
    sizes = "import humanize\n\ndef size(count):\n    return humanize.naturalsize(count{})\n"
    pins = "pytest==8.3.5\nhumanize==4.12.1\n"
    files = {"requirements.txt": pins, "shop/__init__.py": sizes.format("")}
    recipe.follow("pytest", files | {"tests/test_sizes.py": PYTHON_TEST})
    recipe.log_of_new("GREEN")
    installed = recipe.evidence("installed")

    recipe.write({"shop/__init__.py": sizes.format(", binary=True")})
    recipe.log_of_new("RED")

    assert recipe.evidence("installed") == installed
    assert "2.9 KiB" in recipe.evidence("junit.xml")


def test_npm(recipe):
    package = {"name": "web", "scripts": {"test": "node --test"}, "dependencies": {"ms": "2.1.3"}}
    waits = "exports.wait = (text) => require('ms')(text){};\n"
    files = {"web/package.json": json.dumps(package), "web/waits.js": waits.format("")}
    recipe.follow("npm", files | {"web/waits.test.js": NODE_TEST})
    recipe.lock("web", "npm", "install", "--package-lock-only", "--no-audit")
    recipe.log_of_new("GREEN")
    installed = recipe.evidence("installed")

    recipe.write({"web/waits.js": waits.format(" + 1")})

    assert "2001" in recipe.log_of_new("RED")
    assert recipe.evidence("installed") == installed


def test_cargo(recipe):
    manifest = '[package]\nname = "engine"\nedition = "2021"\n\n[dependencies]\nitoa = "1"\n'
    test = '#[test]\nfn prints() {{ assert_eq!(itoa::Buffer::new().format({}), "42"); }}\n'
    recipe.follow("cargo", {"engine/Cargo.toml": manifest, "engine/src/lib.rs": test.format(42)})
    recipe.lock("engine", "cargo", "generate-lockfile")
    cold = recipe.log_of_new("GREEN")

    recipe.write({"engine/src/lib.rs": test.format(43)})
    warm = recipe.log_of_new("RED")

    assert ("Compiling itoa" in cold, "Compiling itoa" in warm) == (True, False)
    assert 'left: "43"' in warm
