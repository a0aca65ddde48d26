"""Includes between the folders of include/kurier/detail run one way."""

import posixpath
import re
import unittest
from pathlib import Path

LIBRARY = Path(__file__).resolve().parents[2] / "include" / "kurier"
ORDER = ["util", "wire", "config", "buffer", "delivery", "net", "requests", "txn", "client", "asio",
         "tls", "sasl", "http", "sign_in", "oauth", "aws", "kerberos", "registry", "spool", "metrics", "compression"]
ALSO_FORBIDDEN = {"net": {"buffer", "delivery"}}


def includes(name, text):
    """The library's files that a file includes, named from include/kurier."""
    for mark, path in re.findall(r'^\s*#\s*include\s*([<"])(.*?)[>"]', text, re.M):
        if path.startswith("kurier/"):
            yield path.removeprefix("kurier/")
        elif mark == '"':
            yield posixpath.normpath(posixpath.join(posixpath.dirname(name), path))


def chains_to_detail(files, start):
    """Each way to a detail file, directly or through public headers.

    The `.ipp` files at the end of a public header are its bodies, not part of its interface, and are not followed.
    """
    chains = [[start]]
    for chain in chains:
        for name in includes(chain[-1], files.get(chain[-1], "")):
            if len(chain) > 1 and name.endswith(".ipp"):
                continue
            if name.startswith("detail/"):
                yield [*chain, name]
            elif all(name != known[-1] for known in chains):
                chains.append([*chain, name])


def faults(files):
    for name in sorted(name for name in files if name.startswith("detail/")):
        folder = name.split("/")[1]
        if folder not in ORDER:
            yield f"{name} is in no listed folder"
            continue
        allowed = set(ORDER[:ORDER.index(folder) + 1]) - ALSO_FORBIDDEN.get(folder, set())
        yield from (" -> ".join(chain) for chain in chains_to_detail(files, name)
                    if chain[-1].split("/")[1] not in allowed)


class Layers(unittest.TestCase):
    def test_a_folder_includes_only_itself_and_those_before_it(self):
        files = {str(path.relative_to(LIBRARY)): path.read_text() for path in LIBRARY.rglob("*") if path.is_file()}
        self.assertIn("detail/util/compile_mode.hpp", files)
        found = list(faults(files))
        self.assertFalse(bool(found), "\n".join(["these break the order:", *found]))

    def test_each_kind_of_fault_is_found(self):
        files = {
            "detail/asio/fine.hpp": "#include <kurier/detail/net/aside.hpp>\n#include <kurier/detail/asio/own.hpp>",
            "detail/buffer/fine.hpp": "#include <kurier/light.hpp>",
            "light.hpp": "#include <kurier/detail/util/tool.hpp>\n#include <kurier/detail/client/bodies.ipp>",
            "detail/buffer/indirect.hpp": "#include <kurier/heavy.hpp>",
            "heavy.hpp": "#include <kurier/detail/client/core.hpp>",
            "detail/net/aside.hpp": "#include <kurier/detail/buffer/fine.hpp>",
            "detail/other/lost.hpp": "",
            "detail/stray.hpp": "",
            "detail/util/relative.hpp": '#include "../wire/bytes.hpp"',
            "detail/wire/ahead.ipp": "#include <kurier/detail/config/table.hpp>",
        }
        self.assertEqual(list(faults(files)), [
            "detail/buffer/indirect.hpp -> heavy.hpp -> detail/client/core.hpp",
            "detail/net/aside.hpp -> detail/buffer/fine.hpp",
            "detail/other/lost.hpp is in no listed folder",
            "detail/stray.hpp is in no listed folder",
            "detail/util/relative.hpp -> detail/wire/bytes.hpp",
            "detail/wire/ahead.ipp -> detail/config/table.hpp",
        ])


if __name__ == "__main__":
    unittest.main()
