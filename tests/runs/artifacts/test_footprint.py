from tests.runs.artifacts.projects import artf, checked, plan_of, runtime

EVALS = {"all": runtime("{lib}", setup=["py"]), "one": runtime("{file}") | {"each": "a.py"}}
FILES = {
    "artifactize.toml": 'setup.py = { commands = ["true"], inputs = ["pins.txt"] }',
    "app/index.artf": artf("app", evals=EVALS, fingerprint={"ignore": ["*.md"]}),
    "app/part/index.artf": artf("part", fingerprint={"files": ["src"]}),
    "lib/index.artf": checked("lib", "{core}"),
    "core/index.artf": artf("core"),
    "other/index.artf": artf("other"),
    "some.artf": artf("some", select=["core/c.py", "stray.txt"]),
} | dict.fromkeys(["pins.txt", "stray.txt", "app/a.py", "app/part/src/p.py", "core/c.py"], "")
READ = [
    *("", "pins.txt", "app", "app/a.py", "app/b.py", "app/notes.md", "app/index.artf"),
    *("app/part", "app/part/src/p.py", "app/part/unlisted", "lib", "lib/l.py", "core/c.py"),
]


def test_a_footprint_is_what_the_key_answers_for():
    scope = plan_of(FILES).select(["app"])
    whole, member = map(scope.footprint, scope.evals[:2])
    uncovered = ["", "app/index.artf", "app/part", "app/part/unlisted", "core/c.py"]
    assert [path for path in READ if not whole.covers(path)] == uncovered
    assert [path for path in READ if member.covers(path)] == ["app/a.py"]
    assert whole.dependencies() == ["app", "app/part", "core", "lib"]
    assert "app" in member.dependencies()


def test_the_artifact_to_name_is_one_that_covers_the_path():
    paths = ["core/c.py", "stray.txt", "app/part/src/p.py", "app/part/unlisted", "pins.txt"]
    assert list(map(plan_of(FILES).artifact_at, paths)) == ["core", "some", "part", None, None]
