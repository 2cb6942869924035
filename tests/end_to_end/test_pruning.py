"""`prune` beside a running server, and a client that remembers having uploaded what it drops."""

import json

from tests.support.checkouts import Checkout
from tests.support.declarations import artf, command

PASS_A_MONTH = "from tests.runs.retention.support import pass_days; pass_days(30)"


def test_a_checkout_whose_content_was_pruned_is_verified_again(own_server, tmp_path):
    server = own_server.start("--workspace-gib", "1")
    checkout = Checkout(server, tmp_path / "checkout")
    declaration = artf("code", {"test": command("test", "-s", "large")})
    checkout.write({"code/index.artf": declaration, "code/large": "x" * 2**21, "other/a": "1"})
    checkout.json("status", exits=1)
    assert "No retention period is set" in server.run("prune").stderr
    server.run("manage", "shell", "--no-imports", "-c", PASS_A_MONTH).check_returncode()
    server.run("prune", "--set-days", "7")

    summary = json.loads(server.run("prune", "--json").stdout)
    assert (summary["dropped"]["snapshots"], summary["dropped"]["blobs"]) == (1, 3)
    assert summary["content_bytes"] > 2**21
    assert checkout.json("verify", "--all", "--wait")["status"] == "GREEN"
    assert "Traceback" not in server.output.read_text()
