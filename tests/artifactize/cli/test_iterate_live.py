import json
import re

from tests.support.models import http_error, says

MANIFEST = """
repeats = 2
datasets = [{ path = "cases.csv" }]
variants = [{ id = "brief", model_route = "cli/fake-1", prompt = "Briefly: {input}" }]
"""


def test_a_live_iteration_is_forecast_played_resumed_reused_and_forced(cli, checkout, fake):
    checkout.write({"m.toml": MANIFEST, "cases.csv": "input,contains\nping,pong\nding,dong\n"})
    asked = len(fake.requests)
    fake.respond = lambda request: says("pong") if "ping" in request.text else http_error(400)

    expected = cli("iterate", "m.toml", "--dry-run")
    assert (expected.code, len(fake.requests)) == (0, asked)
    assert "2 cells: 0 reused, 2 to play. That takes 4 new samples." in expected.out

    broken = cli("iterate", "m.toml", "--out", "out")
    summary = json.loads((checkout.folder / "out/summary.json").read_text())
    assert (broken.code, summary["broken"], len(fake.requests)) == (1, 1, asked + 4)
    logs = sorted((checkout.folder / "out").glob("runs/*/brief/repeat-*/event_log.jsonl"))
    assert ["pong" in each.read_text() for each in logs] == [False, False, True, True]

    fake.respond = [says("pong, dong")]
    command = re.search(r"`artifactize (iterate --resume \S+)`", broken.err)[1].split()
    assert cli(*command, "--force").code == 2
    resumed = cli(*command, "--json")
    reused = [[each["reused"] for each in row["samples"]] for row in resumed.json["runs"]]
    assert (resumed.code, reused) == (0, [[True, True], [False, False]])

    assert cli("iterate", "m.toml", "--dry-run", "--json").json["reused_cells"] == 2
    assert (cli("iterate", "m.toml", "--force").code, len(fake.requests)) == (0, asked + 10)

    checkout.write({"cases.csv": "input\nping\n"})
    unchecked = cli("iterate", "m.toml", "--markdown-out", "m.md")
    assert (unchecked.code, "PASSED, BUT NOTHING WAS CHECKED" in unchecked.out) == (0, True)
    assert "**Passed, but nothing was checked.**" in (checkout.folder / "m.md").read_text()
