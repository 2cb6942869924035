import pytest

from tests.support.declarations import artf, command


def test_check_reports_every_problem_at_once(cli, checkout):
    checkout.write(
        {"a/index.artf": 'nmae = "a"', "b/index.artf": "name = ", "artifactize.toml": "x = 1"}
    )
    done = cli("config", "check", "--json")
    files = {"a/index.artf", "b/index.artf", "artifactize.toml"}
    assert (done.code, {each["file"] for each in done.json["problems"]}) == (2, files)
    assert {line.partition(":")[0] for line in done.err.splitlines()} == files


@pytest.mark.parametrize("words", ["config check", "status", "verify --all"])
def test_a_missing_path_that_is_on_disk_is_said_to_be_ignored(cli, checkout, words):
    declarations = {f"{name}.html.artf": artf(name, basis=True) for name in ("built", "absent")}
    checkout.write(declarations | {".gitignore": "*.html", "built.html": ""})
    done = cli(*words.split())
    ignored = {"built.html" in line: "but is ignored" in line for line in done.err.splitlines()}
    assert (done.code, ignored) == (2, {True: True, False: False})


def test_check_warns_of_a_path_that_a_command_would_miss(cli, checkout):
    declaration = artf("docs", {"check": command("cat", "{docs}/built.html")})
    checkout.write({"index.artf": declaration, ".gitignore": "*.html", "built.html": ""})
    done = cli("config", "check")
    assert (done.code, done.lines) == (0, ["Valid 1 Artifact, 1 Eval"])
    assert done.err.startswith("Warning: index.artf:")
    assert done.err.endswith("It is on disk, but is ignored.\n")


def test_check_names_held_back_files_and_patterns_that_protect_nothing(offline, tmp_path):
    (tmp_path / "shop").mkdir()
    files = {"index.artf": artf("shop"), "artifactize.toml": 'protect = "ci/"', ".env": "A=1"}
    for name, text in files.items():
        (tmp_path / "shop" / name).write_text(text)
    done = offline("config", "check", "--repo", "shop")
    assert done.code == 0
    assert "private: .env. To include such a file, `git add` it" in done.err
    assert 'No file matches "ci/" yet.' in done.err


def test_graph_shows_what_each_eval_needs_with_no_server(offline, tmp_path):
    for name, evals in {"docs": {}, "site": {"build": command("true", needs=["docs"])}}.items():
        (tmp_path / "shop" / name).mkdir(parents=True)
        (tmp_path / "shop" / name / "index.artf").write_text(artf(name, evals))
    assert "site/build runtime · needs docs" in offline("config", "graph", "--repo", "shop").lines
    assert offline("config", "graph", "--repo", "shop", "--json").json["edges"] == [
        {"from": "site", "to": "docs", "kind": "input", "eval": "site/build"}
    ]


def test_graph_as_mermaid_keeps_names_and_paths_as_text(offline, tmp_path):
    evals = {name: command("true", needs=["end"]) for name in ("a_b", "c__")}
    for folder, text in {".": artf("site", evals), '"]<i>`#$': artf("end", basis=True)}.items():
        (tmp_path / "shop" / folder).mkdir(exist_ok=True)
        (tmp_path / "shop" / folder / "index.artf").write_text(text)
    assert offline("config", "graph", "--mermaid", "--repo", "shop").lines == [
        "flowchart LR",
        'a0["<div><b>end</b><br>#34;#93;#60;i#62;#96;#35;#36;<wbr><br>basis</div>"]',
        'a1["<div><b>site</b><br>.<br>a_b · runtime<br>c__ · runtime</div>"]',
        "a1 -.->|part| a0",
        "a1 --> a0",
    ]


def test_schema_prints_one_with_no_project(offline):
    assert "protect" in offline("config", "schema", "settings").json["properties"]
