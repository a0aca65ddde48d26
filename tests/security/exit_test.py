"""A static producer outlives OpenSSL's usual clean-up. $KURIER_AT_EXIT names the program of at_exit.cpp."""

import itertools
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import servers

PROGRAM = os.path.abspath(os.environ["KURIER_AT_EXIT"])
HOLDERS = ("object", "optional", "pointer", "function", "other file")
MOMENTS = ("never", "before main", "before the producer", "after the producer")


class StaticProducer(unittest.TestCase):
    def assert_delivers_at_exit(self, protocol):
        scratch = tempfile.TemporaryDirectory(prefix="kurier-")
        self.addCleanup(scratch.cleanup)
        peer = servers.kfake(Path(scratch.name), protocol)
        self.addCleanup(peer.close)
        peer.create("last-words", 1)
        properties = peer.home / "properties"
        settings = peer.settings | {"bootstrap.servers": peer.bootstrap()}
        properties.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))

        for holder, moment in itertools.product(HOLDERS, MOMENTS):
            with self.subTest(held_in=holder, openssl_used=moment):
                told = {"PROPERTIES": str(properties), "TOPIC": "last-words", "HELD_IN": holder, "OPENSSL_USED": moment}
                done = subprocess.run([PROGRAM], env=os.environ | told, capture_output=True, text=True, timeout=60)
                self.assertEqual((done.returncode, done.stdout), (0, "delivered\n"), done.stderr)

    def test_tls(self):
        self.assert_delivers_at_exit("SSL")

    def test_scram(self):
        self.assert_delivers_at_exit("SASL_PLAINTEXT")
