from pathlib import Path

import pytest

from tests.support.servers import Server

DEBIAN_CRATES = Path("/usr/share/cargo/registry")


@pytest.fixture(scope="session")
def debian_crates():
    return DEBIAN_CRATES


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipes")
    server = Server(folder)
    if any(DEBIAN_CRATES.glob("itoa-1.*")):  # As an admin would set up a mirror.
        (folder / ".cargo").mkdir()  # Above the state folder, as it is in a home.
        (folder / ".cargo/config.toml").write_text(
            f'[source]\ncrates-io.replace-with = "debian"\ndebian.directory = "{DEBIAN_CRATES}"\n'
        )
        server.env["CARGO_HOME"] = str(folder / ".cargo")
    try:
        yield server.start("--slots", "2")
    finally:
        server.close()
