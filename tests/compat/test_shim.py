"""The ways in which programs come by ONNX Runtime's library. tests/release/test_install.py has the
installed copy."""

import os
import subprocess

import onnx
import pytest
from onnx import helper

from compat_support import HERE, OURS, compile_with_headers, run
from surroundings import BUILD

CPU = "OrtSessionOptionsAppendExecutionProvider_CPU"

FAKE = f"void *OrtGetApiBase(void) {{ return 0; }} void *{CPU}(void) {{ return 0; }}"

LINKED = f"""
#include <onnxruntime_c_api.h>
#include <stdio.h>
OrtStatus *{CPU}(OrtSessionOptions *, int);

int main(void) {{
  const OrtApi *api = OrtGetApiBase()->GetApi(1);
  OrtStatus *status = {CPU}(NULL, 0);
  printf("%.5s %d", api->GetBuildInfoString(), api->GetErrorCode(status));
  api->ReleaseStatus(status);
}}
"""

OPENED = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <onnxruntime_c_api.h>
#include <stdio.h>

/* Arguments: the library, a version node, and functions that append a provider. */
int main(int argc, char **argv) {
  void *library = dlopen(argv[1], RTLD_NOW);
  const OrtApiBase *(*get_base)(void) = dlvsym(library, "OrtGetApiBase", argv[2]);
  const OrtApi *api = get_base()->GetApi(1);
  puts(api->GetBuildInfoString());
  OrtSessionOptions *options;
  if (api->CreateSessionOptions(&options)) return 1;
  for (int i = 3; i < argc; i++) {
    OrtStatus *(*append)(OrtSessionOptions *, size_t) = dlsym(library, argv[i]);
    OrtStatus *status = append(options, 0);
    puts(status ? api->GetErrorMessage(status) : "appended");
    api->ReleaseStatus(status);
  }
  api->ReleaseSessionOptions(options);
}
"""


@pytest.fixture(scope="module")
def opener(tmp_path_factory):
    source = tmp_path_factory.mktemp("opener") / "opener.c"
    source.write_text(OPENED)
    return compile_with_headers(source, source.with_suffix(""), "-ldl")


@pytest.mark.parametrize("release", ["1.0.0", "1.14.1", "1.16.3", "1.18.2", "1.19.2", "1.31.1"])
def test_a_program_linked_to_any_release_starts_silently(tmp_path, release):
    soname = "libonnxruntime.so." + (release if int(release.split(".")[1]) < 19 else "1")
    (tmp_path / "fake.c").write_text(FAKE)
    (tmp_path / "fake.map").write_text(f"VERS_{release} {{ global: Ort*; local: *; }};")
    (tmp_path / "main.c").write_text(LINKED)
    linking = f"-Wl,-soname,{soname},--version-script=fake.map"
    run("cc", "-shared", "-fPIC", "fake.c", linking, "-o", "fake.so", cwd=tmp_path)
    program = compile_with_headers(tmp_path / "main.c", tmp_path / "main", tmp_path / "fake.so")
    assert f"OrtGetApiBase@VERS_{release}" in run("nm", "--dynamic", program)

    variables = os.environ | {"LD_LIBRARY_PATH": str(OURS)}
    result = subprocess.run([program], env=variables, capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "Orlop 2", "")


@pytest.mark.parametrize(
    ("name", "node"),
    [
        ("libonnxruntime.so", "VERS_1.19.2"),
        ("libonnxruntime.so.1", "VERS_1.32.0"),
        ("onnxruntime.so", "VERS_1.0.0"),
        ("onnxruntime.dll", "VERS_1.24.1"),
    ],
)
def test_opening_by_name_and_version(opener, name, node):
    assert run(opener, name, node, LD_LIBRARY_PATH=OURS).startswith("Orlop")


def test_the_functions_that_c_sharp_imports(opener):
    absent = [
        "CoreML",
        "DML",
        "Dnnl",
        "MIGraphX",
        "Nnapi",
        "OpenVINO",
        "ROCM",
        "Tensorrt",
        "Tvm",
    ]
    functions = [CPU.replace("CPU", name) for name in ["CPU", *absent]]
    lines = run(opener, OURS / "libonnxruntime.so", "VERS_1.24.2", *functions).splitlines()
    providers = "CUDAExecutionProvider, OpenCLExecutionProvider, CPUExecutionProvider"
    refusal = "Orlop has no execution provider '{}'; it has " + providers
    assert lines[1:] == ["appended", *map(refusal.format, absent)]


# The shim stays loaded, whereas liborlop by itself really goes.
@pytest.mark.parametrize(
    ("library", "function"),
    [
        (OURS / "libonnxruntime.so", "OrtGetApiBase"),
        (BUILD / "lib" / "liborlop.so", "orlop_ort_api_base"),
    ],
    ids=["shim", "liborlop"],
)
def test_closing_the_library_leaves_no_thread(tmp_path, library, function):
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in "xy")
    graph = helper.make_graph([helper.make_node("MatMul", ["x", "x"], ["y"])], "square", [x], [y])
    onnx.save(helper.make_model(graph), tmp_path / "model.onnx")
    program = compile_with_headers(HERE / "clients" / "reload.c", tmp_path / "reload", "-ldl")
    assert run(program, library, function, tmp_path / "model.onnx").splitlines() == ["3 1"] * 10
