"""The rule itself. Nothing here connects, or looks a name up."""

import socket
from ipaddress import IPv4Address

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runs.errors import Refusal
from runs.outbound.sending import checked_socket
from runs.outbound.targets import TargetRefused, Targets

PRIVATE = """
    0.0.0.0 127.0.0.1 127.255.0.9 10.1.2.3 172.16.0.1 192.168.1.1 100.64.0.1 169.254.169.254
    168.63.129.16 192.0.0.192 198.18.0.1 203.0.113.5 224.0.0.1 240.0.0.1 255.255.255.255
    :: ::1 ::10.0.0.1 ::ffff:127.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:a00:1:: 2001::1
    2001:db8::1 fd00:ec2::254 fe80::1 fec0::1 ff0e::1
"""
PUBLIC = "93.184.215.14 172.32.0.1 2606:4700::1 ::ffff:93.184.215.14 64:ff9b::93.184.215.14"


def is_allowed(check, *arguments):
    try:
        check(*arguments)
    except TargetRefused:
        return False
    return True


def test_only_public_addresses_pass_by_default():
    for address in [*PRIVATE.split(), *PUBLIC.split()]:
        url = f"https://[{address}]/" if ":" in address else f"https://{address}/"
        is_public = address in PUBLIC.split()
        assert is_allowed(Targets().check_address, "hooks.test", address) == is_public, address
        assert is_allowed(Targets().check_url, url) == is_public, address


def test_a_url_that_can_be_told_to_be_wrong_is_refused_at_once():
    hosts = [
        "localhost",
        "LOCALHOST.",
        "a.localhost",
        "2130706433",
        "0x7f.1",
        "0177.0.0.1",
        "127.1",
    ]
    hosts += ["\uff11\uff12\uff17.0.0.1", "a..test", "x" * 64 + ".test", "a.test:99999", "[::1", ""]
    hosts += ["a.test@127.0.0.1", "user:secret@a.test", "a.test/a b", "a.test/\r\nX: y"]
    urls = [f"http://{host}" for host in hosts]
    for url in [
        *urls,
        "a.test",
        "file:///etc/passwd",
        "ftp://a.test",
        "http://a.test/" + "x" * 2000,
    ]:
        assert not is_allowed(Targets().check_url, url), url
    for url in ("https://hooks.test:8443/a?b=c", "http://bücher.test", "https://1password.test."):
        assert is_allowed(Targets().check_url, url), url


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.ip_addresses(v=4))
def test_every_spelling_of_an_address_fares_alike(address: IPv4Address):
    hosts = address, int(address), hex(int(address)), f"[::ffff:{address}]", f"[64:ff9b::{address}]"
    assert len({is_allowed(Targets().check_url, f"http://{host}/") for host in hosts}) == 1


def test_an_admin_allows_networks_and_exact_names():
    targets = Targets.parse("10.1.0.0/16, Chat.Internal. ::1")
    assert is_allowed(targets.check_address, "any.test", "10.1.2.3")
    assert is_allowed(targets.check_address, "chat.internal", "192.168.0.1")
    assert is_allowed(targets.check_url, "http://[::1]:8000")
    assert not is_allowed(targets.check_address, "any.test", "10.2.0.1")
    assert not is_allowed(targets.check_address, "x.chat.internal", "192.168.0.1")
    for wrong in ("10.1.2.3/8", "*", "http://chat.internal", "10.0.0.256"):
        with pytest.raises(Refusal, match="ARTIFACTIZE_ALLOWED_TARGETS"):
            Targets.parse(wrong)


def test_no_socket_is_made_for_a_name_that_stands_for_a_private_address():
    found = socket.AF_INET, socket.SOCK_STREAM, 0, "", ("10.0.0.7", 443)
    with pytest.raises(TargetRefused) as refusal:
        checked_socket(Targets(), "hooks.test", found)
    assert "10.0.0.7" not in refusal.value.detail
