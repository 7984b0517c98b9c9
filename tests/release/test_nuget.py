"""The package of `make nupkg`. A new project trains with one in tests/dotnet/test_nupkg.py."""

import zipfile

from release_support import VERSION, assert_portable


def test_it_names_no_folder_of_this_machine(make, packaging, tmp_path):
    with zipfile.ZipFile(make("nupkg") / f"Orlop.{VERSION}.nupkg") as archive:
        archive.extractall(tmp_path)
    assert list(tmp_path.glob("runtimes/linux-*/native/liborlop.so"))
    assert_portable(tmp_path, packaging)
