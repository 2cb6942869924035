from tests.support.models import verdict
from tests.support.signers import guide


def test_the_command_forecasts_then_ranks_and_hands_back_its_manifest(cli, checkout, fake, signer):
    checkout.write(guide("Go away.") | {"strict.txt": "\ufeffBe strict. {instruction}\r\n"})
    [request] = cli("verify", "--all", "--json").json["requests"]
    assert "no sign-off" in cli("calibrate", "--model", "cli/fake-1").err
    cli("run", "show", request["run"], "--wait")
    with checkout.server.api(signer) as api:
        api.post(f"requests/{request['id']}/claim").raise_for_status()
        answer = {"verdict": "RED", "comment": "Rude."}
        api.post(f"requests/{request['id']}/submit", json=answer).raise_for_status()
    fake.respond = lambda asked: verdict("RED" if "Be strict. Check" in asked.text else "GREEN")
    command, before = ("calibrate", "guide", "--model", "cli/fake-1"), len(fake.requests)

    foreseen = cli(*command, "--dry-run", "--json", "--manifest-out", "saved.toml")
    assert (foreseen.json["failed"], len(fake.requests)) == (1, before)
    lenient = cli(*command)
    assert lenient.code == 1
    assert lenient.lines[0] == "1 sign-off: people passed 0 and failed 1."
    assert cli(*command, "--prompt", "strict.txt").code == 0
    assert cli("iterate", "saved.toml").code == 1
    assert len(fake.requests) == before + 2
    assert "absent.txt" in cli(*command, "--prompt", "absent.txt").err
