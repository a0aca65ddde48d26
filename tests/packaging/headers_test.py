"""Each public header stands alone. CXX and CXXFLAGS choose another toolchain."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[2] / "include"
HEADERS = sorted(str(path.relative_to(INCLUDE)) for path in INCLUDE.rglob("*.hpp")
                 if "detail" not in path.relative_to(INCLUDE).parts)
CXX = [*os.environ.get("CXX", "g++").split(), "-std=c++20", *os.environ.get("CXXFLAGS", "").split()]
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]


def compile_headers(headers, *options):
    """Returns what the compiler said."""
    source = "".join(f"#include <{header}>\n" for header in headers)
    done = subprocess.run([*CXX, f"-I{INCLUDE}", *WARNINGS, *options, "-x", "c++", "-"], input=source, text=True,
                          capture_output=True)
    return done.stderr or ("" if done.returncode == 0 else f"exit status {done.returncode}")


class Headers(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def test_each_compiles_alone_without_a_warning(self):
        self.assertIn("kurier/producer.hpp", HEADERS)
        for header in HEADERS:
            with self.subTest(header):
                self.assertEqual(compile_headers([header], "-fsyntax-only"), "")

    def test_two_units_with_every_header_link(self):
        unit = self.folder / "unit.o"
        self.assertEqual(compile_headers(HEADERS, "-c", "-o", unit), "")
        linked = subprocess.run(["ld", "-r", unit, unit, "-o", self.folder / "both.o"], text=True, capture_output=True)
        self.assertEqual((linked.returncode, linked.stderr), (0, ""))

    def test_too_old_a_boost_is_the_first_error(self):
        (self.folder / "boost" / "asio").mkdir(parents=True)
        (self.folder / "boost" / "version.hpp").write_text("#define BOOST_VERSION 107400\n")
        for newer in ("any_completion_handler", "append", "as_tuple", "consign", "deferred", "cancellation_signal"):
            (self.folder / "boost" / "asio" / f"{newer}.hpp").write_text("#error no such file in this Boost\n")
        for header in ("producer", "async_producer", "runtime", "tls", "config", "testing/mock_cluster"):
            said = compile_headers([f"kurier/{header}.hpp"], f"-I{self.folder}", "-E", "-Wfatal-errors")
            self.assertIn("kurier needs Boost 1.81 or later", said, header)

    def test_too_old_a_standard_is_the_first_error(self):
        said = compile_headers(["kurier/producer.hpp"], "-std=c++17", "-E", "-Wfatal-errors")
        self.assertIn("kurier needs C++20", said)


if __name__ == "__main__":
    unittest.main()
