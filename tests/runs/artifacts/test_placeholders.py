import pytest

from runs.artifacts.plan import Planner
from runs.artifacts.problems import InvalidDeclarations
from runs.trees.limits import Limits
from runs.trees.tree import digest_of
from tests.runs.artifacts.projects import Store, checked, plan_of

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 12345\n"
LFS = "*.png filter=lfs diff=lfs merge=lfs -text\n"
GITMODULES = '[submodule "zlib"]\r\n\tpath = app/third party/zlib\r\n\turl = ../zlib\r\n'
PROJECT = {"app/index.artf": checked("app"), "docs/index.artf": checked("docs")}


@pytest.mark.parametrize("folder", ["", "app/", "app/art/"])
def test_a_covered_lfs_pointer_is_refused_by_name(folder):
    plan = plan_of(PROJECT | {f"{folder}.gitattributes": LFS, "app/art/big/logo.png": POINTER})
    with pytest.raises(InvalidDeclarations, match=r"^app/art/big/logo\.png:1: .*git lfs pull"):
        plan.select([])
    assert plan.select(["docs"]).selected == {"docs/check"}


@pytest.mark.parametrize(
    "attributes", [{}, {".gitattributes": f"# {LFS}"}, {"docs/.gitattributes": LFS}]
)
def test_no_file_is_read_where_lfs_is_not_in_use(attributes):
    store = Store()
    root = store.add(PROJECT | attributes | {"app/example.txt": POINTER})
    Planner(store, Limits()).plan(root).select([])
    assert digest_of(POINTER.encode()) not in set().union(*store.blob_reads)


def test_only_small_files_in_changed_folders_are_read_for_pointers():
    store = Store()
    planner = Planner(store, Limits())
    files = PROJECT | {".gitattributes": LFS, "app/note": "n" * 200}
    planner.plan(store.add(files)).select([])
    store.blob_reads = []
    planner.plan(store.add(files | {"docs/a.png": "a" * 200, "docs/b.png": "b" * 2000})).select([])
    assert store.blob_reads == [{digest_of(b"a" * 200)}]


def test_a_covered_empty_submodule_is_refused_by_name():
    plan = plan_of(PROJECT | {".gitmodules": GITMODULES})
    with pytest.raises(InvalidDeclarations, match=r":2: path: .* app/third party/zlib is empty"):
        plan.select([])
    assert plan.select(["docs"]).selected == {"docs/check"}


@pytest.mark.parametrize(
    "files",
    [
        {"app/third party/zlib/zlib.h": ""},
        {"app/index.artf": checked("app", fingerprint={"ignore": ["third party"]})},
    ],
)
def test_a_submodule_that_is_present_or_not_covered_is_accepted(files):
    assert len(plan_of(PROJECT | {".gitmodules": GITMODULES} | files).select([]).evals) == 2
