"""Addresses here are only classified. Nothing connects to them."""

import pytest

from vamp.activities.base.addresses import is_private_host

PRIVATE = """127.0.0.1 127.1 2130706433 0x7f.1 0177.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1
224.0.0.1 :: ::1 fe80::1 fe80::1%eth0 fd00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1::
localhost app.localhost printer.local db.corp.internal wiki"""
PUBLIC = "example.com localhost.example.com 127.0.0.1.example.com 1.2.3.4 2600::1 ::ffff:1.2.3.4 64:ff9b::102:304"


@pytest.mark.parametrize("host", PRIVATE.split())
def test_private(host):
    assert is_private_host(host)


@pytest.mark.parametrize("host", PUBLIC.split())
def test_public(host):
    assert not is_private_host(host)
