import sys

from large_support import ROOT

sys.path.append(str(ROOT / "tests" / "dotnet"))  # for building and running C#
