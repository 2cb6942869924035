from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

import pytest

from runs.workspaces.pool import Pool
from tests.runs.agents.review.reviews import Case, Store


@pytest.fixture(scope="module")
def running(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Callable[..., Case]]:
    """Makes Cases whose commands run. They share one Pool, as reviews on a worker do."""
    store = Store()
    with closing(Pool(tmp_path_factory.mktemp("workspaces"), lambda _: store)) as pool:
        yield partial(Case, store=store, pool=pool)
