"""What reviews cost beyond the model's own time."""

from tests.benchmarks.timing import executions_in_last_run, ours
from tests.support.checkouts import Checkout
from tests.support.declarations import artf, review
from tests.support.models import FakeProvider, verdict

AT_ONCE = 32


def reviews(server, scratch, artifacts):
    checkout = Checkout(server, scratch)
    for number in range(artifacts):
        declaration = artf(f"page{number}", {"tone": review()})
        checkout.write(
            {f"{number}/index.artf": declaration, f"{number}/page.md": f"Page {number}."}
        )

    print(f"\n{artifacts:,} reviews by an instant model, {AT_ONCE} at once, seconds")
    with FakeProvider([verdict("GREEN")], key=None) as fake:
        where = "--protocol", "openai-chat", "--base-url", fake.base_url()
        server.run(
            "provider", "add", "fake", *where, "--max-concurrent", AT_ONCE
        ).check_returncode()
        for name, executions in (("verify, cold", artifacts), ("verify, unchanged", 0)):
            print(f"{name:<35}{ours(server, scratch, 'reviews', 'verify'):>11.3f}")
            assert executions_in_last_run(server, "reviews") == executions
    return True
