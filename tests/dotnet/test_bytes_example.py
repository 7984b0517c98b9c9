"""The example that goes from bytes through training to bytes and inference."""

import re

from dotnet_support import build, dotnet


def test_it_learns_and_touches_no_file(tmp_path):
    example = build("Examples/Bytes")
    watched = [tmp_path, example.parent]

    # A folder's time shows even a file that was made and removed again.
    before = [folder.stat().st_mtime_ns for folder in watched]
    printed = dotnet(example, cwd=tmp_path, TMPDIR=tmp_path, DOTNET_EnableDiagnostics=0)
    print(printed)
    assert [folder.stat().st_mtime_ns for folder in watched] == before

    right = {title: int(count) for title, count in re.findall(r"(.+): (\d+) of 200", printed)}
    assert right["untrained"] < 100
    assert right["trained as a plain model"] >= 195
    assert right["trained from artifacts"] >= 195
