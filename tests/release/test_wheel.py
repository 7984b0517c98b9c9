"""The Python package, installed each way into a new environment outside the checkout."""

import shutil
import sys
import zipfile

import pytest

from release_support import HERE, ROOT, assert_portable, run


@pytest.fixture(scope="module")
def dist(make, packaging):
    return make("wheel", PYTHON=sys.executable, TMPDIR=packaging)


@pytest.fixture
def install(tmp_path):
    """Returns the new environment's Python. The files of installed_check.py lie beside it."""
    for name in ("installed_check.py", "typed_program.py"):
        shutil.copy(HERE / name, tmp_path)
    (tmp_path / "files.txt").write_text(run("git", "ls-files", "bindings/python/orlop", cwd=ROOT))
    run(sys.executable, "installed_check.py", "write", cwd=tmp_path)

    def install(*arguments):
        python = tmp_path / "environment/bin/python"
        run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "environment")
        pip = [sys.executable, "-m", "pip", "--python", python]
        run(*pip, "install", "--quiet", "--no-compile", *arguments)
        return python

    return install


def test_the_wheel_trains_and_is_typed(dist, install, tmp_path):
    python = install(*dist.glob("*.whl"))
    checks = ["complete", "self_contained", "licensed", "backends"]
    run(python, "installed_check.py", *checks, cwd=tmp_path)

    mypy = [sys.executable, "-m", "mypy", "--strict", "--python-executable", python]
    run(*mypy, "typed_program.py", cwd=tmp_path)
    run(python, "typed_program.py", cwd=tmp_path)

    # The stub's capitalized names are types, which the extension does not have.
    (tmp_path / "only_types.txt").write_text(r"orlop\._native\.[A-Z]\w*")
    [packages] = tmp_path.glob("environment/lib/python*/site-packages")
    stubtest = [sys.executable, "-m", "mypy.stubtest", "--allowlist", "only_types.txt"]
    run(*stubtest, "orlop._native", cwd=tmp_path, PYTHONPATH=packages)


def test_the_wheel_names_no_folder_of_this_machine(dist, packaging, tmp_path):
    with zipfile.ZipFile(next(dist.glob("*.whl"))) as archive:
        archive.extractall(tmp_path)
    assert_portable(tmp_path, packaging)


def test_from_git(install, tmp_path):
    """This way sees only what is committed."""
    python = install(f"git+{ROOT.as_uri()}")
    run(python, "installed_check.py", "complete", "backends", cwd=tmp_path)


def test_the_sdist_on_a_machine_with_only_a_compiler(dist, install, tmp_path):
    lacking = [f"-Ccmake.define.{name}_LIBRARY=OFF" for name in ("JANSSON", "PCRE2")]
    python = install(*dist.glob("*.tar.gz"), *lacking)
    run(python, "installed_check.py", "bare", cwd=tmp_path)
