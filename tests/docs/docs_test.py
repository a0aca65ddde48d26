"""The manual's C++ comes from files that are built, and its links lead somewhere. Argument: the build folder."""

import json
import re
import sys
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*ROOT.glob("README.md"), *(page for top in ("docs", "bench") for page in sorted((ROOT / top).rglob("*.md")))]
BLOCK = re.compile(r"(?:^ *<!-- from: (\S+) -->\n)?^ *```(?:cpp|c\+\+|cxx)\n(.*?)^ *```", re.M | re.S | re.I)


def built_files():
    """Meson's sources, the headers of ours that they include, and the projects that the packaging tests build."""
    commands = json.loads((Path(sys.argv[1]) / "compile_commands.json").read_text())
    pending = [Path(command["directory"], command["file"]) for command in commands]
    pending += (ROOT / "tests" / "packaging").rglob("*.cpp")
    built = set()
    while pending:
        file = pending.pop().resolve()
        if file.is_file() and file not in built:
            built.add(file)
            names = re.findall(r'^#include ?["<](.*)[">]', file.read_text(), re.M)
            pending += [folder / name for name in names for folder in (file.parent, ROOT / "include", ROOT / "tests")]
    return built


def is_excerpt(block, source):
    """Whether the block is a run of the source's lines, whatever their indentation."""
    def flatten(text):
        return "".join(f"\n{line.strip()}" for line in text.splitlines()) + "\n"

    return bool(block.strip()) and flatten(block) in flatten(source)


class Manual(unittest.TestCase):
    def test_an_excerpt_is_whole_lines_in_order(self):
        source = "int f() {\n    a();\n    b();\n}\n"
        self.assertTrue(is_excerpt("a();\nb();\n", source))
        for block in ("b();\na();\n", "a(\n", "int f() {\nb();\n", "\n"):
            self.assertFalse(is_excerpt(block, source), block)

    def test_every_cpp_block_is_an_excerpt_of_a_built_file(self):
        built = built_files()
        blocks = [(page, source, block) for page in PAGES for source, block in BLOCK.findall(page.read_text())]
        self.assertTrue(blocks)
        for page, source, block in blocks:
            with self.subTest(page=page.name, block=block.strip().partition("\n")[0]):
                self.assertTrue(source, "no <!-- from: FILE --> stands just above the block")
                self.assertTrue(ROOT / source in built, f"the tests do not build {source}")
                self.assertTrue(is_excerpt(block, (ROOT / source).read_text()), f"{source} has no such lines")

    def test_every_link_within_the_project_leads_to_a_file(self):
        for page in PAGES:
            prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
            for target in re.findall(r"\]\((?!\w+:)([^)#]+)[^)]*\)", prose):
                with self.subTest(page=page.name, target=target):
                    self.assertTrue((page.parent / target).exists())


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
