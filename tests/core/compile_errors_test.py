"""A mistake in a policy or a record does not compile, and the first error says what is wrong."""

import subprocess
import unittest
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[2] / "include"

# One line each, in one program, since a compiler takes seconds to start on these headers.
MISTAKES = {
    "struct p1 : default_policies { using partitioner = nothing; }; policy_set<p1> s1;": "a partitioner needs",
    "struct p2 : default_policies { using compressor = nothing; }; policy_set<p2> s2;": "a compressor is copyable",
    "struct p3 : default_policies { using allocator = nothing; }; policy_set<p3> s3;": "an allocator needs",
    "struct p4 : default_policies { using interceptors = nothing; }; policy_set<p4> s4;": "an interceptor needs",
    "struct p5 : default_policies { using threading = nothing; }; policy_set<p5> s5;": "threading is thread_safe",
    "struct p6 : default_policies { using key_serializer = nothing; }; policy_set<p6> s6;": "a serializer needs",
    "struct p7 : default_policies { using transport = nothing; }; policy_set<p7> s7;": "connector_transport<Your",
    "policy_set<with_connector<default_policies, nothing>> s8;": "a connector is movable and has connect(",
    "struct c { void connect(connect_request); }; connector_transport<c, connector_transport<c>> s9;": "no other",
    "void dangle(record& r) { r.value = std::string{}; }": "deleted function",
    'void dangle_list(record& r) { r.headers = {{"k", "v"}}; }': "operator=",
    'void dangle_two(record& r) { r.headers = {{"k", "v"}, {"l", "w"}}; }': "operator=",
    "void dangle_named(record& r, header h) { r.headers = {h, h}; }": "operator=",
    "void dangle_vector(record& r) { r.headers = std::vector<header>(1); }": "deleted function",
    "void dangle_array(record& r) { r.headers = std::array<header, 1>{}; }": "deleted function",
    "void unclear(record& r) { r.value = {}; }": "operator=",
}


def errors_of(lines, *options):
    program = "\n".join(["#include <kurier/policies.hpp>", "using namespace kurier; struct nothing {};", *lines])
    done = subprocess.run(["g++", "-std=c++20", "-fsyntax-only", f"-I{INCLUDE}", *options, "-xc++", "-"],
                          input=program, capture_output=True, text=True)
    return done.stderr


class CompileErrors(unittest.TestCase):
    def test_each_mistake_is_named_by_its_first_error(self):
        output = errors_of(MISTAKES, "-DKURIER_SEPARATE_COMPILATION", "-include", "kurier/connector.hpp")
        for number, (mistake, words) in enumerate(MISTAKES.items(), start=3):
            with self.subTest(mistake):
                self.assertIn(f"<stdin>:{number}:", output)
                from_there = output[output.index(f"<stdin>:{number}:"):].splitlines()
                self.assertIn(words, next(line for line in from_there if "error:" in line))


class IgnoredErrors(unittest.TestCase):
    def test_ignoring_an_error_draws_a_warning(self):
        calls = ["send({})", "try_send({})", "send_many({})", "try_send_many({})", "connect()", "flush()", "close()",
                 "init_transactions()", "begin_transaction()", "commit_transaction()", "abort_transaction()"]
        output = errors_of(["#include <kurier/producer.hpp>",
                            *(f"void f{i}(producer& p) {{ p.{call}; }}" for i, call in enumerate(calls))])
        for number, call in enumerate(calls, start=4):
            with self.subTest(call):
                self.assertRegex(output, rf"<stdin>:{number}:\d+: warning: ignoring return")


if __name__ == "__main__":
    unittest.main()
