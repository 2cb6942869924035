KEY = b"-----BEGIN " + b"OPENSSH PRIVATE KEY-----\r\nAAAA\r\n"
CERTIFICATE = b"-----BEGIN CERTIFICATE-----\nAAAA\n"
PRIVATE = {
    **dict.fromkeys([".env", "web/.env.local", "prod.env", "signing.p12"], b"A=1"),
    **dict.fromkeys(["id_ed25519", "deploy_key", "tls/server.key"], KEY),
    "tls/both.pem": CERTIFICATE + KEY,
}
SHARED = {
    **dict.fromkeys([".env.example", ".env.artf", "bin/env", "env.py", "talk.key"], b"A=1"),
    "tls/public.pem": CERTIFICATE,
}


def test_untracked_private_files_are_held_back_until_they_are_added(repository, trusting_cache):
    repository.write(PRIVATE | SHARED)
    assert repository.files() == SHARED
    repository.write({"web/page.md": b""})
    assert repository.scan().held_back == repository.scan().held_back == sorted(PRIVATE)
    repository.git("add", ".env", "deploy_key")
    repository.write({".gitignore": b"tls/\n"})
    assert repository.scan().held_back == [
        "id_ed25519",
        "prod.env",
        "signing.p12",
        "web/.env.local",
    ]
    assert {".env", "deploy_key"} <= repository.files().keys()


def test_without_git_a_gitignore_lets_one_in_and_an_edit_is_judged_anew(disk, trusting_cache):
    disk.write({"web/.env": b"A=1", "tls.pem": CERTIFICATE})
    assert disk.scan().held_back == ["web/.env"]
    disk.write({"tls.pem": KEY})
    assert disk.scan().held_back == ["tls.pem", "web/.env"]
    disk.write({"web/.gitignore": b"!.env\r\n"})
    assert disk.files().keys() == {"web/.env", "web/.gitignore"}
