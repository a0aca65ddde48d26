"""Every way to add kurier to a project, each from a small project outside the checkout."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
CXX = os.environ.get("CXX", "g++").split()
PART_LIBRARIES = {
    "gzip": ["z"], "snappy": ["snappy"], "lz4": ["lz4"], "zstd": ["zstd"], "libdeflate": ["deflate"],
    "tls": ["ssl", "crypto"], "runtime": ["snappy", "lz4", "zstd", "deflate", "ssl", "crypto"],
}
NO_LIBRARIES_FOR_CMAKE = ["-DCMAKE_FIND_ROOT_PATH=/nonexistent", "-DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY"]


def run(*command, cwd=None, **variables):
    done = subprocess.run(command, cwd=cwd, env=os.environ | variables, text=True, capture_output=True)
    if done.returncode != 0:
        raise AssertionError(f"{' '.join(map(str, command))}\n{done.stdout}{done.stderr}")
    return done.stdout


class Routes(unittest.TestCase):
    home: Path
    url: str
    archive: Path
    prefix: Path

    @classmethod
    def setUpClass(cls):
        """Makes a repository of the working tree and a release archive of that, and installs from the archive."""
        cls.home = Path(tempfile.mkdtemp(prefix="kurier-packaging-"))
        cls.addClassCleanup(shutil.rmtree, cls.home)
        repository = cls.home / "repository"
        shutil.copytree(ROOT, repository, ignore=shutil.ignore_patterns(".git", "build", "build-*", ".*_cache"))
        run("git", "init", "--initial-branch=main", cwd=repository)
        run("git", "add", ".", cwd=repository)
        run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false",
            "commit", "-m", "Copy", cwd=repository)
        cls.url = repository.as_uri()

        run("meson", "setup", "build", "-Dtests=disabled", cwd=repository)
        run("meson", "dist", "-C", "build", "--no-tests", cwd=repository)
        [cls.archive] = (repository / "build" / "meson-dist").glob("kurier-*.tar.xz")
        run("tar", "xf", cls.archive, cwd=cls.home)
        [release] = cls.home.glob("kurier-*")
        cls.prefix = cls.home / "prefix"
        run("meson", "setup", "build", "-Dtests=disabled", f"--prefix={cls.prefix}", cwd=release)
        run("meson", "install", "-C", "build", cwd=release)

    def project(self, template="programs"):
        folder = Path(tempfile.mkdtemp(dir=self.home))
        for source in {template, "programs"}:
            shutil.copytree(HERE / source, folder, dirs_exist_ok=True)
        return folder

    def check_programs(self, folder, *names):
        for name in names:
            self.assertEqual(run(folder / name), "kurier\n")

    def pkg_config(self, *arguments):
        return run("pkg-config", *arguments, PKG_CONFIG_PATH=str(self.prefix / "share" / "pkgconfig")).split()

    def build_with_cmake(self, *options):
        folder = self.project("cmake_project")
        run("cmake", "-G", "Ninja", "-B", "build", *options, cwd=folder)
        run("cmake", "--build", "build", cwd=folder)
        return folder / "build"

    def build_with_meson(self, *options, **variables):
        folder = self.project("meson_project")
        (folder / "subprojects").mkdir()
        (folder / "subprojects" / "kurier.wrap").write_text(f"[wrap-git]\nurl = {self.url}\nrevision = main\n")
        run("meson", "setup", "build", "--force-fallback-for=kurier", *options, cwd=folder, **variables)
        run("meson", "compile", "-C", "build", cwd=folder)
        return folder / "build"

    def test_an_include_path_is_enough_for_a_producer_in_two_units(self):
        folder = self.project()
        run(*CXX, "-std=c++20", f"-I{ROOT / 'include'}", "event_log.cpp", "event_log_main.cpp", "-pthread",
            "-o", "producer", cwd=folder)
        self.check_programs(folder, "producer")

    def test_pkg_config_after_meson_install_from_the_archive(self):
        folder = self.project()
        for program, packages in ("core", ["kurier"]), ("parts", ["kurier-gzip", "kurier-runtime"]):
            run(*CXX, f"{program}.cpp", "-o", program, *self.pkg_config("--cflags", "--libs", *packages), cwd=folder)
        self.check_programs(folder, "core", "parts")

    def test_each_part_links_its_own_libraries_and_no_other(self):
        self.assertEqual(self.pkg_config("--libs-only-l", "kurier"), [])
        for part, libraries in PART_LIBRARIES.items():
            self.assertCountEqual(self.pkg_config("--libs-only-l", f"kurier-{part}"), [f"-l{one}" for one in libraries])

    def test_meson_subproject(self):
        self.check_programs(self.build_with_meson(), "core", "parts")

    def test_meson_subproject_keeps_a_later_standard(self):
        commands = (self.build_with_meson("-Dparts=false", "-Dcpp_std=gnu++20") / "compile_commands.json").read_text()
        self.assertIn("-std=gnu++20", commands)
        self.assertNotIn("-std=c++20", commands)

    def test_meson_minds_a_missing_library_only_if_asked_for_its_part(self):
        hidden = {"PKG_CONFIG_LIBDIR": "/nonexistent", "CMAKE": "false"}
        self.check_programs(self.build_with_meson("-Dparts=false", **hidden), "core")
        with self.assertRaisesRegex(AssertionError, r"ERROR: .*kurier-(gzip|runtime)"):
            self.build_with_meson(**hidden)

    def test_cmake_find_package(self):
        self.check_programs(self.build_with_cmake(f"-DCMAKE_PREFIX_PATH={self.prefix}"), "core", "parts")

    def test_cmake_fetch_content(self):
        self.check_programs(self.build_with_cmake(f"-DKURIER_URL={self.url}"), "core", "parts")

    def test_cmake_installs_and_minds_a_missing_library_only_if_asked_for_its_part(self):
        prefix = self.home / "cmake-prefix"
        run("cmake", "-G", "Ninja", "-S", ROOT / "include", "-B", self.home / "cmake-build")
        run("cmake", "--install", self.home / "cmake-build", "--prefix", prefix)
        options = [f"-DCMAKE_PREFIX_PATH={prefix}", *NO_LIBRARIES_FOR_CMAKE]
        self.check_programs(self.build_with_cmake(*options, "-DPARTS="), "core")
        with self.assertRaisesRegex(AssertionError, "kurier::lz4 does not exist"):
            self.build_with_cmake(*options, "-DPARTS=lz4")


if __name__ == "__main__":
    unittest.main()
