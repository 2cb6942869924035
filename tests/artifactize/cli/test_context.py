"""Which folder, Project and Lane a command means."""

import getpass
import socket

import pytest

from tests.support.declarations import artf, command

DOCS = {"docs/index.artf": artf("docs", basis=True)}
FAILING = {"code/index.artf": artf("code", {"test": command("false")})}


@pytest.mark.parametrize(
    "mark", [{"artifactize.toml": ""}, {".artfignore": ""}, {"index.artf": artf("all", basis=True)}]
)
def test_from_a_subfolder_the_whole_project_is_verified(cli, checkout, monkeypatch, mark):
    checkout.write(DOCS | FAILING | mark)
    monkeypatch.chdir("docs")
    done = cli("verify", "--all")
    assert (done.code, done.err) == (1, f"Using the project in {checkout.folder}.\n")


def test_a_subfolder_of_an_unmarked_git_checkout_must_be_chosen(cli, checkout, monkeypatch):
    checkout.write(DOCS | FAILING | {".git/HEAD": ""})
    monkeypatch.chdir("docs")
    done = cli("verify", "--all")
    assert (done.code, "Choose with --repo" in done.err) == (2, True)


def test_repo_is_taken_at_its_word(cli, checkout):
    checkout.write(DOCS | FAILING | {"artifactize.toml": ""})
    assert cli("verify", "--all", "--repo", "docs").code == 0


def test_the_project_is_the_option_the_variable_the_file_or_the_folder(cli, checkout, monkeypatch):
    def project(*options):
        return cli("verify", "--all", "--json", "--repo", folder, *options).json["project"]

    folder = f"{checkout.project} é?"
    settings = {f"{folder}/artifactize.toml": f'project = "{checkout.project}-file"'}
    checkout.write({f"{folder}/index.artf": artf("docs", basis=True)} | settings)
    assert project("--project", f"{checkout.project}-option") == f"{checkout.project}-option"
    assert project() == checkout.project
    monkeypatch.delenv("ARTIFACTIZE_PROJECT")
    assert project() == f"{checkout.project}-file"
    (checkout.folder / folder / "artifactize.toml").unlink()
    assert project() == folder


def test_listing_does_not_create_a_project(cli, checkout):
    done = cli("run", "list", "--project", f"{checkout.project}-typo", "--json")
    assert (done.code, done.json["code"]) == (2, "unknown_project")


def test_the_default_lane_is_this_checkout(cli, checkout):
    checkout.write(DOCS)
    lane = f"{getpass.getuser()}@{socket.gethostname()}:{checkout.folder}"
    assert cli("verify", "--all", "--json").json["lane"] == lane
    assert [each["name"] for each in cli("lane", "list", "--json").json] == [lane]
    assert cli("lane", "close").out == f"Closed the Lane {lane}.\n"
    assert cli("lane", "list", "--json").json == []


@pytest.mark.parametrize(
    "variables",
    [
        {"GITHUB_HEAD_REF": "feature", "GITHUB_REF_NAME": "12/merge"},
        {"GITHUB_HEAD_REF": "", "GITHUB_REF_NAME": "feature"},
        {"CI_COMMIT_REF_NAME": "feature"},
    ],
)
def test_in_ci_the_lane_is_the_branch(cli, checkout, monkeypatch, variables):
    checkout.write(DOCS)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert cli("verify", "--all", "--json").json["lane"] == "feature"


def test_checkouts_with_very_long_paths_keep_lanes_of_their_own(cli, checkout):
    folders = [f"{'deep/' * 110}{name}" for name in ("one", "two")]
    checkout.write({f"{folder}/index.artf": artf("docs", basis=True) for folder in folders})
    runs = [cli("verify", "--all", "--json", "--repo", folder).json for folder in folders]
    assert runs[0]["lane"] != runs[1]["lane"]


def test_a_project_name_with_a_slash_is_refused(cli):
    done = cli("limits", "--project", "team/shop")
    assert (done.code, "cannot be a Project's name" in done.err) == (2, True)
