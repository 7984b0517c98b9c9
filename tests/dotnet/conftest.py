import sys

from dotnet_support import ROOT

sys.path.append(str(ROOT / "tests" / "compat"))  # for ONNX Runtime's headers and artifacts
sys.path.append(str(ROOT / "tests" / "python"))  # for the manual's samples
