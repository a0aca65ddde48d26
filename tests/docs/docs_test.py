"""The manual's C++ is built, its links lead somewhere, and it names all that is public. Argument: the build folder."""

import json
import re
import sys
import textwrap
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*ROOT.glob("README.md"), *(page for top in ("docs", "bench") for page in sorted((ROOT / top).rglob("*.md")))]
BLOCK = re.compile(r"(?:^ *<!-- from: (\S+) -->\n)?^ *```(?:cpp|c\+\+|cxx)\n(.*?)^ *```", re.M | re.S | re.I)
BUILT_IN_POLICY = re.compile(r"_(partitioner|compressor|serializer|transport|authenticator|chain)$")
NOT_FOR_USERS = {"changelog.md", "chaos.md", "design.md", "simulator.md", "testing.md"}
HEADERS = [file for file in sorted((ROOT / "include").rglob("*.hpp")) if "detail" not in file.relative_to(ROOT).parts]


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


def without_listings(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", without_listings(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def names_by_section():
    """For each section of the users' pages, the words in its code spans, its heading and its page's title."""
    for page in PAGES:
        if page.name not in NOT_FOR_USERS:
            sections = re.split(r"^(?=## )", without_listings(page), flags=re.M)
            title = sections[0].partition("\n")[0]
            for section in sections:
                spans = re.findall(r"`[^`]*`|^#.*", section, re.M)
                yield set(re.findall(r"\w+", " ".join([title, *spans])))


def outside_detail(header):
    """The lines that are in no `detail` namespace, without comments and attributes."""
    depth = 0
    for line in re.sub(r"//.*|\[\[.*?\]\] ?", "", header).splitlines():
        if depth or re.match(r"namespace .*\bdetail\b", line):
            depth += line.count("{") - line.count("}")
        else:
            yield line


def public_names(header):
    """Yields (class or free function,) and (class, member function). It relies on clang-format's indentation."""
    owner, public = None, True
    for line in outside_detail(header):
        indent = "    " if owner else ""
        function = re.match(indent + r"(?!using |friend |requires |template |concept )\w[^(=]*[ &*](\w+)\(", line)
        if opened := re.match(r"(class|struct) (\w+)(?: final)?(?: : .*)? \{(.*)", line):
            yield (opened[2],)
            if not opened[3].strip():
                owner, public = opened[2], opened[1] == "struct"
        elif line == "};":
            owner, public = None, True
        elif line in ("public:", "protected:", "private:"):
            public = line == "public:"
        elif function and public and "operator" not in function[0]:
            yield (owner, function[1]) if owner else (function[1],)


class Manual(unittest.TestCase):
    maxDiff = None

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

    def test_every_link_within_the_project_leads_to_a_file_and_its_heading(self):
        for page in PAGES:
            prose = re.sub(r"`[^`\n]*`", "", without_listings(page))
            for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
                with self.subTest(page=page.name, path=path, anchor=anchor):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(target))

    def test_public_names_are_told_from_the_rest(self):
        header = """
            namespace detail {
            struct hidden {
                void inner();
            };
            void helper();
            }  // namespace detail
            struct tag {};
            class [[nodiscard]] box : public base {
                void early();
            public:
                /// Calls nothing().
                [[nodiscard]] const std::vector<int>& open(int times) {
                    return helper(times);
                }
                int size = measure();
                bool operator==(const box&) const;
            private:
                void late();
            };
            inline std::string to_text(const box& of);
        """
        found = list(public_names(textwrap.dedent(header)))
        self.assertEqual(found, [("tag",), ("box",), ("box", "open"), ("to_text",)])

    def test_every_public_class_and_function_is_in_the_manual(self):
        sections = list(names_by_section())
        public = {names for header in HEADERS for names in public_names(header.read_text())}
        self.assertTrue(("basic_producer", "flush") in public, "the headers are no longer understood")
        # The built-in policies share their members, which the manual describes once for each kind.
        public = {names[-1:] if BUILT_IN_POLICY.search(names[0]) else names for names in public}
        missing = [names for names in public if not any(section.issuperset(names) for section in sections)]
        self.assertEqual(sorted(missing), [], "no section names these, with a member beside its class")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
