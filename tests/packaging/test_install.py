import re
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

pytestmark = pytest.mark.packaging
ROOT = Path(__file__).parents[2]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def built_wheel(folder):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT)
    return next(folder.glob("*.whl"))


def last_commit(folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [built_wheel, last_commit])
def test_an_installed_copy_runs_the_demo_with_styles(source, own_server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scripts = tmp_path / "environment" / "bin"
    run(sys.executable, "-m", "venv", scripts.parent, cwd=tmp_path)
    pins = "--constraint", ROOT / "requirements" / "run.txt"
    run(scripts / "pip", "install", "--no-compile", *pins, source(tmp_path), cwd=tmp_path)

    listing = "import importlib.metadata as m; print(*{f.parts[0] for f in m.files('artifactize')})"
    installed = run(scripts / "python", "-c", listing, cwd=tmp_path).split()
    packages = {name for name in installed if name != ".." and not name.endswith(".dist-info")}
    assert packages == {"artifactize", "reviews", "runs"}

    own_server.program = [scripts / "artifactize"]
    own_server.start(command="demo")
    link = own_server.await_output(r"http://\S+/login/\S+")
    with httpx.Client(base_url=own_server.url, follow_redirects=True, trust_env=False) as browser:
        for page in (browser.get(link), browser.get("/admin/"), browser.get("/api/v1/docs")):
            assets = re.findall(r'(?:href|src)="(/static/[^"]+)"', page.raise_for_status().text)
            assert any(".css" in asset for asset in assets)
            assert {browser.get(asset).status_code for asset in assets} == {200}

    sample = own_server.await_output(r"(?<=--repo )\S+")
    assert own_server.run("--repo", sample, "verify", "--all").returncode == 5
