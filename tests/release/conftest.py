import pytest

pytest.register_assert_rewrite("release_support")


@pytest.fixture(scope="session")
def packaging(tmp_path_factory):
    """Where the packages are built, so that the checkout's own build/ and dist/ are left alone."""
    return tmp_path_factory.mktemp("packaging")


@pytest.fixture(scope="session")
def make(packaging):
    """Runs a target of the Makefile, and returns the folder that has its packages."""
    from release_support import ROOT, run  # only now that its asserts are registered for rewriting

    def make(target, **variables):
        dist, build = packaging / target, packaging / "build"
        run("make", target, f"DIST={dist}", f"PACKAGE_BUILD={build}", cwd=ROOT, **variables)
        return dist

    return make
