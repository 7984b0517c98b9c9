"""Orlop has each public name of ONNX Runtime's, except those listed here."""

import inspect

import onnxruntime
import pytest
from onnxruntime.capi import onnxruntime_pybind11_state as real_state

import orlop

LACKING = {
    "onnxruntime": """
        AdapterFormat SparseTensor OrtSparseFormat SessionIOBinding
        ModelCompiler OrtCompileApiFlags OrtExternalInitializerInfo
        OrtEpContextData OrtEpContextDataBuffer ModelPackage ModelPackageComponentContext
        ModelPackageContext ModelPackageOptions ModelPackageWriteMode
        OrtEpAssignedNode OrtEpAssignedSubgraph OrtEpDevice OrtExecutionProviderDevicePolicy
        OrtHardwareDevice OrtHardwareDeviceType OrtSyncStream get_ep_devices
        register_execution_provider_library unregister_execution_provider_library
        set_default_logger_callback print_debug_info import_capi_exception
        cuda_version package_name version
    """,
    "InferenceSession": """
        get_input_epdevices get_provider_graph_assignment_info get_tuning_results
        set_tuning_results release_captured_graph run_with_ortvaluevector
    """,
    "SessionOptions": """
        add_provider_for_devices set_provider_selection_policy
        set_provider_selection_policy_delegate set_load_cancellation_flag
        set_ep_context_data_read_func clear_ep_context_data_read_func
    """,
    "IOBinding": "get_outputs_as_ortvaluevector",
    "OrtValue": "as_sparse_tensor ort_value_from_sparse_tensor",
}


def public(owner):
    members = vars(owner) if inspect.ismodule(owner) else dict.fromkeys(dir(owner))
    return {name for name, it in members.items() if name[0] != "_" and not inspect.ismodule(it)}


SHARED = sorted(public(onnxruntime) & public(orlop))
CLASSES = [name for name in SHARED if inspect.isclass(getattr(onnxruntime, name))]

# These have attributes that only an instance shows.
EXAMPLES = {
    "RunOptions": orlop.RunOptions(),
    "NodeArg": orlop.NodeArg("x", "tensor(float)", []),
    "ModelMetadata": orlop.ModelMetadata("", {}),
    "OrtArenaCfg": orlop.OrtArenaCfg({}),
    "OrtMemoryInfo": orlop.OrtMemoryInfo("Cpu", 0, 0, 0),
}


def test_the_modules_names():
    assert public(onnxruntime) - set(orlop.__all__) == set(LACKING["onnxruntime"].split())


def test_the_extension_module_has_the_same_ones_and_every_exception():
    def is_exception(name):
        member = getattr(real_state, name)
        return inspect.isclass(member) and issubclass(member, Exception)

    wanted = {name for name in public(real_state) if name in SHARED or is_exception(name)}
    assert wanted - public(orlop.capi._pybind_state) == {"InferenceSession"}


@pytest.mark.parametrize("name", CLASSES)
def test_members(name):
    theirs, ours = getattr(onnxruntime, name), EXAMPLES.get(name, getattr(orlop, name))
    if hasattr(theirs, "__members__"):
        assert ours.__members__ == {key: int(it) for key, it in theirs.__members__.items()}
    else:
        assert public(theirs) - public(ours) == set(LACKING.get(name, "").split())


@pytest.mark.parametrize("name", ["InferenceSession", "IOBinding", "OrtValue", "OrtDevice"])
def test_arguments_have_the_same_names_in_the_same_order(name):
    def arguments(owner, method):
        given = inspect.signature(getattr(owner, method)).parameters.values()
        return [
            each.name
            for each in given
            if each.kind == each.POSITIONAL_OR_KEYWORD and each.name != "self"
        ]

    theirs, ours = getattr(onnxruntime, name), getattr(orlop, name)
    for method in public(theirs) & public(ours):
        wanted = arguments(theirs, method)
        assert arguments(ours, method)[: len(wanted)] == wanted, method
