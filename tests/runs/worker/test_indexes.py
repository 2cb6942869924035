import tomllib

import pytest

from runs.worker.indexes import cargo_settings_above, index_settings


def test_setups_get_the_accounts_mirrors_and_none_of_its_credentials(tmp_path, caplog):
    (tmp_path / "mirror").mkdir()
    (tmp_path / "ca.pem").touch()
    files = {
        ".npmrc": (
            f"\ufeff@shop:registry = https://npm.example/\r\ncafile={tmp_path}/ca.pem\r\n"
            f"//npm.example/:_authToken=hidden\r\n_password=hidden\r\ncache={tmp_path}\r\n"
        ),
        ".config/pip/pip.conf": (
            f"[global]\nclient-cert = {tmp_path}/hidden\nuser = true\n[install]\n"
            "extra-index-url =\n  https://ci:hidden@a.example/simple\n  https://b.example/%40\n"
        ),
        ".cargo/config.toml": (
            "[source]\ncrates-io.replace-with = 'local'\n"
            f"local.directory = '{tmp_path}/mirror'\n"
            "[registries]\nshop = { index = 'https://hidden@c.example/', token = 'hidden' }\n"
            f"[build]\ntarget-dir = '{tmp_path}'\n"
        ),
    }
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    environment = dict.fromkeys(
        ("DATABASE_URL", "NPM_CONFIG__AUTH", "UV_INDEX_SHOP_PASSWORD", "CARGO_REGISTRY_TOKEN"),
        "hidden",
    )
    public = {"no_proxy": "a.example,10.0.0.0/8", "PIP_FIND_LINKS": f"file://{tmp_path}"}

    found = index_settings(environment | public, tmp_path)

    assert "hidden" not in repr(found) + caplog.text
    assert "pip.conf without their logins" in caplog.text
    assert found.environment == public
    assert found.paths == [f"{tmp_path}/ca.pem", f"{tmp_path}/mirror"]
    npm, pip, cargo = (found.home_files[path].decode() for path in files)
    assert npm == f"@shop:registry = https://npm.example/\ncafile={tmp_path}/ca.pem\n"
    assert pip == "[install]\nextra-index-url = https://a.example/simple https://b.example/%40\n"
    assert tomllib.loads(cargo) == {
        "source": {
            "crates-io": {"replace-with": "local"},
            "local": {"directory": f"{tmp_path}/mirror"},
        },
        "registries": {"shop": {"index": "https://c.example/"}},
    }


@pytest.mark.parametrize(
    ("given", "passed"),
    [
        ("http://me:p@ss:word@proxy.example:3128", "http://proxy.example:3128"),
        ("me:word@proxy.example:3128", "proxy.example:3128"),
        ("https://proxy.example:3128/@shop/", "https://proxy.example:3128/@shop/"),
    ],
)
def test_an_address_loses_its_login_and_nothing_else(tmp_path, given, passed):
    assert index_settings({"HTTPS_PROXY": given}, tmp_path).environment == {"HTTPS_PROXY": passed}


def test_a_broken_file_is_named_and_not_quoted(tmp_path, caplog):
    (tmp_path / ".pip").mkdir()
    (tmp_path / ".pip/pip.conf").write_text("index-url = https://me:hidden@a.example")
    assert index_settings({}, tmp_path).home_files == {}
    assert ("pip.conf" in caplog.text, "hidden" in caplog.text) == (True, False)


@pytest.mark.parametrize(
    ("text", "is_shared"),
    [
        ("[build]\njobs = 2\n[source.mirror]\nregistry = 'sparse+https://a.example/'", True),
        ("[registry]\ntoken = 'hidden'", False),
        ("# token = 'hidden'", False),
        ("[env]\nAPI_KEY = 'hidden'", False),
        ("[http]\nproxy = 'me:hidden@proxy.example:3128'", False),
        ("[http]\nproxy = 'http://me:hidden@proxy.example'", False),
    ],
)
def test_cargos_settings_above_the_workspaces_are_shared_if_harmless(tmp_path, text, is_shared):
    file = tmp_path / ".cargo/config.toml"
    file.parent.mkdir()
    file.write_text(text)
    assert (str(file) in cargo_settings_above(tmp_path / "state/workspaces")) == is_shared


def test_a_local_mirror_brings_the_folder_that_its_pages_link_to_and_no_other(tmp_path):
    for folder in "simple/six", "packages", "files":
        (tmp_path / folder).mkdir(parents=True)
    links = '<a href="../../packages/ab/six.whl">six</a> <a href="../../../six.whl">six</a>'
    (tmp_path / "simple/six/index.html").write_text(links)

    found = index_settings({"PIP_INDEX_URL": f"file://{tmp_path}/simple"}, tmp_path / "home")

    assert found.paths == [f"{tmp_path}/packages", f"{tmp_path}/simple"]
