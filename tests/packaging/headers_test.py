"""Each public header stands alone in both compile modes, and the light ones stay light.

CXX and CXXFLAGS choose another toolchain.
"""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[2] / "include"
PUBLIC = sorted(str(path.relative_to(INCLUDE)) for path in INCLUDE.rglob("*.hpp")
                if {"detail", "impl"}.isdisjoint(path.relative_to(INCLUDE).parts))
SOURCES = [header for header in PUBLIC if re.match(r"kurier/src\b", header)]
HEADERS = [header for header in PUBLIC if header not in SOURCES]
POLICY_HEADERS = [
    *(f"kurier/{name}.hpp" for name in ("authenticator", "compressor", "config_fields", "interceptor", "partitioner",
                                        "policies", "sasl", "serializer", "threading", "transport")),
    *(header for header in HEADERS if header.startswith("kurier/compression/")),
]
SEPARATE = "-DKURIER_SEPARATE_COMPILATION"
MODES = {"header-only": [], "separate": [SEPARATE]}

ASIO = r"/boost/asio\b"
SOCKETS = r"/boost/asio/(ip/|\w*socket\w*\.hpp)"
PARSER = r"/kurier/detail/config/(assign|load|properties|table)\.[hi]pp"
BODIES = r"/kurier/.*\.ipp"
LINKED_LIBRARIES = r"/openssl/|/(zlib|libdeflate|snappy|lz4|lz4frame|zstd)\.h$"
SIGN_IN_LIBRARIES = r"/(curl|nlohmann|gssapi|property_tree)/"
PROTOBUF = r"/google/protobuf/"
SPOOL = r"/kurier/detail/spool/"

CXX = [*os.environ.get("CXX", "g++").split(), "-std=c++20", *os.environ.get("CXXFLAGS", "").split()]
# g++ spends a tenth of its time collecting garbage, unless it may first use a gigabyte.
CXX += ["--param=ggc-min-heapsize=1048576"] if CXX[0] == "g++" else []
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]


def run_compiler(headers, *options):
    source = "".join(f"#include <{header}>\n" for header in headers)
    return subprocess.run([*CXX, f"-I{INCLUDE}", *WARNINGS, *options, "-x", "c++", "-"], input=source, text=True,
                          capture_output=True)


def compile_headers(headers, *options):
    """Returns what the compiler said."""
    done = run_compiler(headers, *options)
    return done.stderr or ("" if done.returncode == 0 else f"exit status {done.returncode}")


def included(pattern, headers, *options):
    """Those of the files that the headers bring in whose paths match."""
    done = run_compiler(headers, "-M", *options)
    if done.returncode != 0:
        raise AssertionError(done.stderr)
    paths = (word.replace("\\ ", " ") for word in re.split(r"(?<!\\)\s+", done.stdout))
    return sorted({os.path.normpath(path) for path in paths if re.search(pattern, path)})


class Headers(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def test_each_compiles_alone_without_a_warning(self):
        """The modes differ only in the `.ipp` files, so a header that brings in none needs only one mode.
        routes_test.py compiles each source alone."""
        with_bodies = [header for header in HEADERS if included(BODIES, [header])]
        self.assertIn("kurier/producer.hpp", with_bodies)
        for mode, headers in ("header-only", with_bodies), ("separate", HEADERS):
            for header in headers:
                with self.subTest(header, mode=mode):
                    self.assertEqual(compile_headers([header], "-fsyntax-only", *MODES[mode]), "")

    def test_two_units_with_every_header_link(self):
        unit = self.folder / "unit.o"
        for mode, macros in MODES.items():
            with self.subTest(mode):
                self.assertEqual(compile_headers(HEADERS, *macros, "-c", "-o", unit), "")
                linked = subprocess.run(["ld", "-r", unit, unit, "-o", self.folder / "both.o"], text=True,
                                        capture_output=True)
                self.assertEqual((linked.returncode, linked.stderr), (0, ""))

    def test_the_sources_ask_for_the_macro(self):
        self.assertLessEqual({"kurier/src.hpp", "kurier/src/tls.hpp"}, set(SOURCES))
        for header in SOURCES:
            said = compile_headers([header], "-E", "-Wfatal-errors")
            self.assertRegex(said, "error.*KURIER_SEPARATE_COMPILATION", header)

    def test_each_mode_reaches_every_ipp_file(self):
        bodies = {str(path) for path in INCLUDE.rglob("*.ipp")}
        self.assertTrue(bodies)
        self.assertEqual(bodies - set(included(BODIES, HEADERS)), set())
        self.assertEqual(bodies - set(included(BODIES, PUBLIC, SEPARATE)), set())

    def test_the_patterns_match_what_they_name(self):
        for pattern in ASIO, SOCKETS, PARSER, BODIES, LINKED_LIBRARIES:
            self.assertTrue(included(pattern, ["kurier/runtime.hpp"]), pattern)

    def test_a_policy_needs_neither_the_settings_parser_nor_asio(self):
        for mode, macros in MODES.items():
            for header in POLICY_HEADERS:
                with self.subTest(header, mode=mode):
                    self.assertEqual(included(f"{PARSER}|{ASIO}", [header], *macros), [])

    def test_producer_ref_needs_no_asio(self):
        for macros in MODES.values():
            self.assertEqual(included(ASIO, ["kurier/producer_ref.hpp"], *macros), [])

    def test_compiled_separately_a_producer_brings_no_bodies_and_no_sockets(self):
        self.assertEqual(included(f"{BODIES}|{SOCKETS}", ["kurier/producer.hpp"], SEPARATE), [])

    def test_src_needs_no_header_of_a_codec_or_of_openssl(self):
        self.assertEqual(included(LINKED_LIBRARIES, ["kurier/src.hpp"], SEPARATE), [])

    def test_a_way_to_sign_in_needs_only_its_own_libraries(self):
        self.assertTrue(included(SIGN_IN_LIBRARIES, ["kurier/full.hpp"]))
        self.assertEqual(included(SIGN_IN_LIBRARIES, ["kurier/full.hpp"], SEPARATE), [])
        self.assertEqual(included(SIGN_IN_LIBRARIES, ["kurier/runtime.hpp", "kurier/sasl/chain.hpp"]), [])
        self.assertEqual(included(f"{LINKED_LIBRARIES}|/(curl|nlohmann)/", ["kurier/sasl/kerberos.hpp"]), [])
        self.assertEqual(included("/gssapi/|/property_tree/", ["kurier/sasl/oidc.hpp"]), [])

    def test_a_serializer_for_a_registry_needs_only_its_own_libraries(self):
        light = ["kurier/registry/avro.hpp", "kurier/registry/json.hpp"]
        self.assertTrue(included(PROTOBUF, ["kurier/registry/protobuf.hpp"], SEPARATE))
        self.assertEqual(included(f"{LINKED_LIBRARIES}|{PROTOBUF}|{ASIO}", light), [])
        self.assertEqual(included(SIGN_IN_LIBRARIES, [*light, "kurier/registry/protobuf.hpp"], SEPARATE), [])
        self.assertEqual(included(f"{LINKED_LIBRARIES}|/curl/", ["kurier/testing/mock_registry.hpp"]), [])
        self.assertEqual(included(f"/kurier/(detail/)?registry/|{PROTOBUF}", ["kurier/full.hpp"]), [])

    def test_the_spool_needs_no_library_and_only_its_users_compile_it(self):
        self.assertTrue(included(SPOOL, ["kurier/spool.hpp"]))
        self.assertEqual(included(f"{LINKED_LIBRARIES}|{SIGN_IN_LIBRARIES}", ["kurier/spool.hpp"]), [])
        self.assertEqual(included(f"{BODIES}|{SOCKETS}", ["kurier/spool.hpp"], SEPARATE), [])
        others = ["kurier/producer.hpp", "kurier/full.hpp", "kurier/metrics.hpp"]
        self.assertEqual(included(SPOOL, others), [])
        self.assertEqual(included(SPOOL, [*others, "kurier/src.hpp"], SEPARATE), [])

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
