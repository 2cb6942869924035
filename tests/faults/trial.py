"""Two Daphnes, three workers and a PostgreSQL, under load, through faults. They share no disk."""

from contextlib import closing, contextmanager
from typing import NamedTuple

from tests.faults.checks import Checks
from tests.faults.faults import Faults
from tests.faults.load import Ledger, Load
from tests.faults.samples import truthful
from tests.support.cluster import Cluster
from tests.support.models import KEY, FakeProvider
from tests.support.postgres import Postgres
from tests.support.s3 import FakeS3


class Trial(NamedTuple):
    cluster: Cluster
    faults: Faults
    ledger: Ledger
    checks: Checks


@contextmanager
def trial(folder, count, seed, say=print):
    """Yields once the faults have healed and the work has ended, with the cluster still up."""
    with FakeProvider(truthful) as fake, FakeS3() as bucket:
        env = {"OPENAI_API_KEY": KEY, "ARTIFACTIZE_OPENAI_BASE_URL": fake.base_url()}
        with closing(Cluster(folder, postgres=Postgres(), env=env | bucket.env)) as cluster:
            cluster.add_web()
            cluster.add_web()
            cluster.add_workers(3, "--slots", "2")
            faults = Faults(cluster, seed, say)
            with Load(cluster, seed) as load:
                faults.inflict(count)
            checks = Checks(cluster, load, faults)
            checks.await_quiet()
            (folder / "postgres.log").write_text(cluster.postgres.output())
            yield Trial(cluster, faults, load.ledger, checks)
