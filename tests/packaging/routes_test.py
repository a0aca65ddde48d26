"""Every way to add kurier to a project, in both compile modes, each from a small project outside the checkout.

All ways build the same files with the same flags, so that compile_once.py compiles each file once for each mode.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from headers_test import SOURCES, WARNINGS

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
CXX = os.environ.get("CXX", "g++").split()
PART_LIBRARIES = {
    "gzip": ["z"], "snappy": ["snappy"], "lz4": ["lz4"], "zstd": ["zstd"], "libdeflate": ["deflate"],
    "tls": ["ssl", "crypto"], "runtime": ["snappy", "lz4", "zstd", "deflate", "ssl", "crypto"],
    "registry": ["curl"], "protobuf": ["curl", "protobuf"],
    "kerberos": ["gssapi_krb5"], "full": ["snappy", "lz4", "zstd", "deflate", "ssl", "crypto", "curl", "gssapi_krb5"],
} | {part: ["ssl", "crypto", "curl"] for part in ("oidc", "aws", "google", "azure")}
SEPARATE_PARTS = ["tls", "oidc", "aws", "google", "azure", "kerberos", "registry", "protobuf", "spool"]
PART_LIBRARIES |= {"separate": []} | {f"separate-{part}": PART_LIBRARIES.get(part, []) for part in SEPARATE_PARTS}
SEPARATE = "-DKURIER_SEPARATE_COMPILATION"
SENT = ("greetings[0] none: hello\norders[0] none: one book\norders[0] none: one from disk\n"
        "payments[49] lz4: 250 cents, origin=shop\n")
# Meson passes this by itself, and it changes the system's headers.
LIKE_MESON = "-D_FILE_OFFSET_BITS=64"
# g++ spends a tenth of its time collecting garbage, unless it may first use a gigabyte.
FEWER_COLLECTIONS = ["--param=ggc-min-heapsize=1048576"] if CXX == ["g++"] else []
# Other tests run beside this one.
ONE_JOB = "-j1"
NO_LIBRARIES_FOR_CMAKE = ["-DCMAKE_FIND_ROOT_PATH=/nonexistent", "-DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY"]


def run(*command, cwd=None, **variables):
    done = subprocess.run(command, cwd=cwd, env=os.environ | variables, text=True, capture_output=True)
    if done.returncode != 0:
        raise AssertionError(f"{' '.join(map(str, command))}\n{done.stdout}{done.stderr}")
    return done.stdout


def compiled_sources(build):
    """By file name. Meson puts the source's folders into the object's name."""
    return sorted(path.stem.split("_src_")[-1] for path in build.rglob("*.cpp.o"))


def files_under(folder):
    return sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())


class Routes(unittest.TestCase):
    home: Path
    url: str
    archive: Path
    prefix: Path
    release: Path
    compiler: Path

    @classmethod
    def setUpClass(cls):
        """Makes a repository of the working tree and a release archive of that, and installs from the archive."""
        cls.home = Path(tempfile.mkdtemp(prefix="kurier-packaging-"))
        cls.addClassCleanup(shutil.rmtree, cls.home)
        cls.compiler = cls.home / "c++"
        (cls.home / "objects").mkdir()
        words = [sys.executable, HERE / "compile_once.py", cls.home / "objects", *CXX, LIKE_MESON, *FEWER_COLLECTIONS]
        cls.compiler.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, words))} "$@"\n')
        cls.compiler.chmod(0o755)

        repository = cls.home / "repository"
        shutil.copytree(ROOT, repository, ignore=shutil.ignore_patterns(".git", "build", "build-*", ".*_cache"))
        run("git", "init", "--initial-branch=main", cwd=repository)
        run("git", "add", ".", cwd=repository)
        run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false",
            "commit", "-m", "Copy", cwd=repository)
        cls.url = repository.as_uri()

        run("meson", "setup", "build", cwd=repository)
        run("meson", "dist", "-C", "build", "--no-tests", cwd=repository)
        [cls.archive] = (repository / "build" / "meson-dist").glob("kurier-*.tar.xz")
        run("tar", "xf", cls.archive, cwd=cls.home)
        [cls.release] = cls.home.glob("kurier-*")
        cls.prefix = cls.home / "prefix"
        run("meson", "setup", "build", f"--prefix={cls.prefix}", cwd=cls.release)
        run("meson", "install", "-C", "build", cwd=cls.release)

    def project(self, template="programs"):
        folder = Path(tempfile.mkdtemp(dir=self.home))
        for source in {template, "programs"}:
            shutil.copytree(HERE / source, folder, dirs_exist_ok=True)
        return folder

    def check_programs(self, folder, *names):
        for name in names:
            self.assertEqual(run(folder / name), "kurier\n")

    def check_both_modes(self, build):
        self.check_programs(build, "core", "parts", "parts-separate")
        self.assertEqual(run(build / "service/service-kurier"), f"header-only\n{SENT}")
        self.assertEqual(run(build / "service/service-separate"), f"separate\n{SENT}")
        self.assertEqual([name for name in compiled_sources(build) if name.startswith("kurier")],
                         ["kurier.cpp", *sorted(f"kurier_{part}.cpp" for part in SEPARATE_PARTS)])

    def pkg_config(self, *arguments):
        return run("pkg-config", *arguments, PKG_CONFIG_PATH=str(self.prefix / "share" / "pkgconfig")).split()

    def compile(self, source, *flags):
        """Position-independent where the build systems make it so."""
        output = Path(tempfile.mkdtemp(dir=self.home)) / "unit.o"
        shared = ["-fPIC"] if Path(source).stem.startswith(("orders", "kurier")) else []
        run(self.compiler, *flags, *shared, "-c", HERE / "programs" / source, "-o", output)
        return output

    def link_and_run(self, *inputs):
        program = Path(tempfile.mkdtemp(dir=self.home)) / "program"
        run(*CXX, *inputs, "-o", program, LC_ALL="C")
        return run(program)

    def compile_service(self, flags, flags_without_macro):
        objects = {name: self.compile(f"{name}.cpp", *flags) for name in ("main", "service", "orders")}
        return objects | {"greetings": self.compile("greetings.cpp", *flags_without_macro)}

    def build_with_cmake(self, *options):
        folder = self.project("cmake_project")
        run("cmake", "-G", "Ninja", "-B", "build", *options, cwd=folder, CXX=str(self.compiler))
        run("cmake", "--build", "build", ONE_JOB, cwd=folder)
        return folder / "build"

    def build_with_meson(self, *options, subproject=True, **variables):
        folder = self.project("meson_project")
        if subproject:
            (folder / "subprojects").mkdir()
            (folder / "subprojects" / "kurier.wrap").write_text(f"[wrap-git]\nurl = {self.url}\nrevision = main\n")
            options += ("--force-fallback-for=kurier",)
        run("meson", "setup", "build", *options, cwd=folder, CXX=str(self.compiler), **variables)
        run("meson", "compile", "-C", "build", ONE_JOB, cwd=folder)
        return folder / "build"

    def test_a_plain_meson_install_compiles_nothing_and_does_not_look_for_catch2(self):
        build = self.release / "build"
        self.assertEqual(list(build.rglob("*.o")), [])
        self.assertEqual(json.loads(run("meson", "introspect", "--tests", build)), [])
        log = (build / "meson-logs" / "meson-log.txt").read_text().lower()
        self.assertIn("dependency openssl", log)
        self.assertNotIn("dependency catch2", log)
        self.assertEqual(files_under(self.prefix / "include/kurier"), files_under(ROOT / "include/kurier"))

    def test_a_source_compiles_alone_without_a_warning(self):
        """It runs before the others, which then find these objects in the cache."""
        sources = sorted((ROOT / "include/kurier/src").glob("*.cpp"))
        self.assertEqual(len(sources), len(SOURCES))
        for source in sources:
            with self.subTest(source.name):
                self.compile(source, "-std=c++20", f"-I{ROOT / 'include'}", "-pthread", SEPARATE, *WARNINGS)

    def test_json_and_avro_link_only_libcurl(self):
        """Compiled separately, their object has every body, whether a program calls it or not."""
        flags = ["-std=c++20", f"-I{ROOT / 'include'}", "-pthread", SEPARATE]
        sources = ["core.cpp", *(ROOT / "include/kurier/src" / name for name in ("kurier.cpp", "kurier_registry.cpp"))]
        objects = [self.compile(source, *flags) for source in sources]
        self.assertEqual(self.link_and_run(*objects, "-pthread", "-lcurl"), "kurier\n")

    def test_an_include_path_and_threads_are_enough_for_either_mode_but_not_for_a_mix(self):
        flags = ["-std=c++20", f"-I{ROOT / 'include'}", "-pthread"]
        header_only = self.compile_service(flags, flags)
        separate = self.compile_service([*flags, SEPARATE], flags)
        kurier = self.compile(ROOT / "include/kurier/src/kurier.cpp", *flags, SEPARATE)
        spool = self.compile(ROOT / "include/kurier/src/kurier_spool.cpp", *flags, SEPARATE)
        self.assertEqual(self.link_and_run(*header_only.values(), "-pthread"), f"header-only\n{SENT}")
        self.assertEqual(self.link_and_run(*separate.values(), kurier, spool, "-pthread"), f"separate\n{SENT}")
        with self.assertRaises(AssertionError) as without_spool:
            self.link_and_run(*separate.values(), kurier, "-pthread")
        lacking = re.findall(r"undefined (?:reference to|symbol:) .?([\w:]+)::", str(without_spool.exception))
        self.assertEqual(set(lacking), {"kurier::detail::any_spool"}, "only a spool needs the spool's source")
        for ours, theirs in (header_only, separate), (separate, header_only):
            with self.assertRaisesRegex(AssertionError, "undefined (reference to|symbol:) .?send_order"):
                self.link_and_run(*(ours | {"orders": theirs["orders"]}).values(), kurier, spool, "-pthread")

    def test_pkg_config_after_meson_install_from_the_archive(self):
        def flags(*packages):
            return self.pkg_config("--cflags", *packages)

        def source(package):
            return self.compile(*self.pkg_config("--variable=source", package), *flags(package))

        kurier = source("kurier-separate")
        separate = [f"kurier-separate-{part}" for part in SEPARATE_PARTS]
        for program, objects, packages in [
            ("core.cpp", [], ["kurier"]),
            ("parts.cpp", [], ["kurier-gzip", "kurier-full", "kurier-protobuf"]),
            ("parts.cpp", [kurier, *map(source, separate)], ["kurier-gzip", "kurier-runtime", *separate]),
        ]:
            unit = self.compile(program, *flags(*packages))
            self.assertEqual(self.link_and_run(unit, *objects, *self.pkg_config("--libs", *packages)), "kurier\n")
        with_spool = [kurier, source("kurier-separate-spool")]
        for mode, objects, package in ("header-only", [], "kurier"), ("separate", with_spool, "kurier-separate-spool"):
            units = self.compile_service(flags(package), flags("kurier")).values()
            self.assertEqual(self.link_and_run(*units, *objects, *self.pkg_config("--libs", package)),
                             f"{mode}\n{SENT}")

    def test_each_part_links_its_own_libraries_and_no_other(self):
        self.assertEqual(self.pkg_config("--libs-only-l", "kurier"), [])
        for part, libraries in PART_LIBRARIES.items():
            self.assertCountEqual(self.pkg_config("--libs-only-l", f"kurier-{part}"), [f"-l{one}" for one in libraries])

    def test_meson_subproject(self):
        self.check_both_modes(self.build_with_meson("-Dservice=true"))

    def test_meson_with_kurier_installed(self):
        path = str(self.prefix / "share" / "pkgconfig")
        self.check_both_modes(self.build_with_meson("-Dservice=true", subproject=False, PKG_CONFIG_PATH=path))

    def test_meson_subproject_keeps_a_later_standard(self):
        commands = (self.build_with_meson("-Dparts=false", "-Dcpp_std=gnu++20") / "compile_commands.json").read_text()
        self.assertIn("-std=gnu++20", commands)
        self.assertNotIn("-std=c++20", commands)

    def test_meson_minds_a_missing_library_only_if_asked_for_its_part(self):
        hidden = {"PKG_CONFIG_LIBDIR": "/nonexistent", "CMAKE": "false"}
        self.check_programs(self.build_with_meson("-Dparts=false", **hidden), "core")
        with self.assertRaisesRegex(AssertionError, r"ERROR: .*kurier-(gzip|full)"):
            self.build_with_meson(**hidden)

    def test_cmake_find_package(self):
        self.check_both_modes(self.build_with_cmake(f"-DCMAKE_PREFIX_PATH={self.prefix}", "-DMODES=kurier;separate"))

    def test_cmake_fetch_content(self):
        self.check_both_modes(self.build_with_cmake(f"-DKURIER_URL={self.url}", "-DMODES=kurier;separate"))

    def test_kurier_is_not_compiled_unless_a_separate_target_is_linked(self):
        for build in (self.build_with_meson("-Dparts=false"),
                      self.build_with_cmake(f"-DKURIER_URL={self.url}", "-DPARTS="),
                      self.build_with_cmake(f"-DCMAKE_PREFIX_PATH={self.prefix}", "-DPARTS=")):
            self.assertEqual(compiled_sources(build), ["core.cpp"])

    def test_cmake_installs_and_minds_a_missing_library_only_if_asked_for_its_part(self):
        prefix = self.home / "cmake-prefix"
        run("cmake", "-G", "Ninja", "-S", ROOT / "include", "-B", self.home / "cmake-build")
        run("cmake", "--install", self.home / "cmake-build", "--prefix", prefix)
        for folder in "include", "share/cmake":
            self.assertEqual(files_under(prefix / folder), files_under(self.prefix / folder))
        options = [f"-DCMAKE_PREFIX_PATH={prefix}", *NO_LIBRARIES_FOR_CMAKE]
        self.check_programs(self.build_with_cmake(*options, "-DPARTS="), "core")
        with self.assertRaisesRegex(AssertionError, "kurier::lz4 does not exist"):
            self.build_with_cmake(*options, "-DPARTS=lz4")


if __name__ == "__main__":
    unittest.main()
