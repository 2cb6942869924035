import gc
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from runs.artifacts.plan import Planner
from runs.artifacts.problems import InvalidDeclarations
from runs.trees.limits import Limits
from tests.runs.artifacts.projects import Store, artf, checked, keys_of, plan_of

WIDE = {
    f"parts/p{n}/{name}": text
    for n in range(30)
    for name, text in {"index.artf": checked(f"p{n}"), "data": str(n)}.items()
}


@pytest.fixture
def store():
    return Store()


@pytest.fixture
def keys(store):
    planner = Planner(store, Limits())
    return lambda files: list(planner.plan(store.add(files)).select([]).keys({}))


def test_a_cold_plan_reads_each_level_of_trees_and_all_declarations_at_once(store, keys):
    keys(WIDE)
    assert list(map(len, store.tree_reads)) == [1, 1, 30]
    assert list(map(len, store.blob_reads)) == [30]


@pytest.mark.parametrize(
    ("edit", "trees", "blobs"),
    [({}, 0, 0), ({"parts/p3/data": "new"}, 3, 0), ({"parts/p3/index.artf": artf("p3")}, 3, 1)],
)
def test_a_later_plan_reads_only_what_changed(store, keys, edit, trees, blobs):
    keys(WIDE)
    store.tree_reads, store.blob_reads = [], []
    keys(WIDE | edit)
    assert (sum(map(len, store.tree_reads)), sum(map(len, store.blob_reads))) == (trees, blobs)


def test_a_deleted_target_is_noticed_although_no_declaration_changed(keys):
    keys({"x": "", "x.artf": checked("x")})
    with pytest.raises(InvalidDeclarations, match='"x" is not in the Snapshot'):
        keys({"x.artf": checked("x")})


def test_old_plans_are_let_go(store):
    planner = Planner(store, Limits())
    first = weakref.ref(planner.plan(store.add(WIDE)))
    for version in range(20):
        planner.plan(store.add(WIDE | {"version": str(version)}))
    gc.collect()
    assert first() is None


def test_threads_can_share_a_planner(store):
    versions = [WIDE | {f"parts/p{n}/data": "new"} for n in range(12)]
    roots = [store.add(files) for files in versions]
    planner = Planner(store, Limits())
    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(lambda root: planner.plan(root).select([]).keys({}), roots * 3))
    assert found == [tuple(keys_of(files).values()) for files in versions] * 3


def test_a_chain_of_inputs_and_parts_may_be_thousands_deep():
    files = {
        f"p{n}/index.artf": checked(f"p{n}", f"{{p{n + 1}}}", parts=[f"p{n + 1}"])
        for n in range(5000)
    }
    scope = plan_of(files | {"p5000/index.artf": checked("p5000")}).select(["p0"])
    assert len(set(scope.keys({}))) == len(scope.gates) == 5001


def test_folders_may_nest_as_deep_as_the_limit():
    deep = "d/" * Limits().folder_depth
    files = {"index.artf": checked("a", fingerprint={"ignore": ["*.log"]}), deep + "x": ""}
    assert keys_of(files) == keys_of(files | {deep + "x.log": ""})


@pytest.mark.parametrize(
    ("module", "heavy"),
    [("settings", {"tomllib", "difflib"}), ("outline", {"django", "jsonschema", "pathspec"})],
)
def test_importing_stays_light(module, heavy):
    code = f"import sys, runs.artifacts.{module}; print(*sys.modules)"
    root = Path(__file__).parents[3]
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True).split()
    assert heavy.isdisjoint(loaded)
