"""OrtValue, DLPack and I/O binding."""

import gc
import weakref

import ml_dtypes
import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_array_equal
from onnx import TensorProto

import orlop
from like_support import LAYER, W, X, agree, model

QUESTIONS = ["shape", "data_type", "element_type", "tensor_size_in_bytes", "device_name"]
KINDS = ["has_value", "is_tensor", "is_tensor_sequence", "is_sparse_tensor"]


def answers(value, questions=QUESTIONS + KINDS):
    return [getattr(value, question)() for question in questions]


class Foreign:
    """Another library's tensor, which can be read only by DLPack."""

    def __init__(self, tensor):
        self.__dlpack__, self.__dlpack_device__ = tensor.__dlpack__, tensor.__dlpack_device__


MAKERS = {
    "array": lambda v: v.ortvalue_from_numpy(X, "cpu", 0),
    "shape": lambda v: v.ortvalue_from_shape_and_type([2, 0], np.int16),
    "scalar": lambda v: v.ortvalue_from_shape_and_type([], TensorProto.BFLOAT16),
    "bfloat16": lambda v: v.ortvalue_from_numpy_with_onnx_type(np.zeros(3, "u2"), 16),
    "int4": lambda v: v.ortvalue_from_numpy_with_onnx_type(np.zeros(5, "u1"), TensorProto.INT4),
    "dlpack": lambda v: v.from_dlpack(Foreign(X)),
    "capsule": lambda v: v.from_dlpack(X.astype(np.int64).__dlpack__()),
}


@pytest.mark.parametrize("name", MAKERS)
def test_a_value_describes_itself(name):
    agree(lambda ort: answers(MAKERS[name](ort.OrtValue)))


@pytest.mark.parametrize(
    ("kind", "data"),
    [("bfloat16", np.uint16([0x3F80, 0xC020, 0])), ("int4", np.uint8([0xF1, 0x07, 0]))],
)
def test_bytes_read_as_another_type(kind, data):
    source = model(f"g({kind}[3] x) => (float[3] y) {{ y = Cast<to = 1>(x) }}", opset=21)

    def program(ort):
        number = getattr(TensorProto, kind.upper())
        x = ort.OrtValue.ortvalue_from_numpy_with_onnx_type(data, number)
        return ort.InferenceSession(source).run(None, {"x": x})

    assert agree(program)[0][0] == 1


def test_a_value_shares_its_array_and_is_updated_in_place():
    def program(ort):
        array = X.copy()
        value = ort.OrtValue.ortvalue_from_numpy(array)
        value.update_inplace(-X)
        first = array.copy()
        value.update_inplace(ort.OrtValue.ortvalue_from_numpy(2 * X))
        return first, array, value.data_ptr() == array.ctypes.data, np.asarray(value).copy()

    assert agree(program)[2]


def test_an_update_takes_the_bits_of_a_type_that_numpy_lacks():
    def program(ort):
        bits = np.zeros(2, np.uint16)
        value = ort.OrtValue.ortvalue_from_numpy_with_onnx_type(bits, TensorProto.BFLOAT16)
        value.update_inplace(np.uint16([0x3F80, 0xC020]))
        return bits

    assert agree(program).all()


def test_an_update_never_reinterprets_other_types():
    value = orlop.OrtValue(X.copy())
    for other in np.float64, np.uint32:
        with pytest.raises(orlop.InvalidArgumentError, match="float32"):
            value.update_inplace(np.zeros(X.shape, other))
    orlop.copy_tensors([orlop.OrtValue(-X)], [value])
    assert_array_equal(value.numpy(), -X)


def test_sessions_made_after_an_update_see_it():
    weight, results = orlop.OrtValue(W.copy()), []
    for factor in 1, 2:
        weight.update_inplace(factor * W)
        settings = orlop.SessionOptions()
        settings.add_initializer("w", weight)
        results.append(orlop.InferenceSession(LAYER, settings))
        assert_array_equal(results[-1].run(["y"], {"x": X})[0], factor * X @ W)


def test_sequences_pass_from_one_run_to_the_next():
    split = model("g(float[3,2] x) => (seq(float[1,2]) s) { s = SplitToSequence(x) }")
    join = model("g(seq(float[1,2]) s) => (float[N,2] y) { y = ConcatFromSequence<axis = 0>(s) }")

    def program(ort):
        feeds = {"x": ort.OrtValue.ortvalue_from_numpy(X)}
        (parts,) = ort.InferenceSession(split).run_with_ort_values(None, feeds)
        (whole,) = ort.InferenceSession(join).run_with_ort_values(["y"], {"s": parts})
        return answers(parts, [*KINDS, "data_type"]), answers(whole), whole.numpy().copy()

    assert_array_equal(agree(program)[2], X)


# ---- DLPack ----


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u4", "?"])
def test_dlpack_crosses_to_onnx_runtime_and_back_without_copies(dtype):
    array = np.arange(6).reshape(2, 3).astype(dtype)
    theirs = onnxruntime.OrtValue.from_dlpack(orlop.OrtValue(array))
    ours = orlop.OrtValue.from_dlpack(theirs)
    assert array.ctypes.data == theirs.data_ptr() == ours.data_ptr()
    assert_array_equal(np.from_dlpack(ours), array, strict=True)
    ours.update_inplace(np.zeros_like(array))
    assert not array.any()


def test_bfloat16_crosses_too():
    array = X.astype(ml_dtypes.bfloat16)
    theirs = onnxruntime.OrtValue.from_dlpack(orlop.OrtValue(array))
    assert theirs.data_type() == "tensor(bfloat16)"
    ours = orlop.OrtValue.from_dlpack(theirs).numpy()
    assert ours.dtype == array.dtype and ours.ctypes.data == array.ctypes.data


@pytest.mark.parametrize(
    "x", [X, X[::-1], np.asfortranarray(X), X[:0], np.broadcast_to(X[0], (3, 2))]
)
def test_any_tensor_with_dlpack_is_a_feed(x):
    assert_array_equal(orlop.InferenceSession(LAYER).run(["y"], {"x": Foreign(x)})[0], x @ W)


def test_the_producer_lives_exactly_as_long_as_its_memory_is_used():
    array = X.copy()
    alive, capsule = weakref.ref(array), array.__dlpack__()
    value = orlop.OrtValue.from_dlpack(capsule)
    with pytest.raises(TypeError, match="unused"):
        orlop.OrtValue.from_dlpack(capsule)
    del array, capsule
    assert_array_equal(value.numpy(), alive())
    del value
    gc.collect()
    assert alive() is None


def test_read_only_memory_stays_so():
    value = orlop.OrtValue.from_dlpack(Foreign(np.frombuffer(bytes(8), np.float32)))
    with pytest.raises(orlop.InvalidArgumentError, match="read-only"):
        value.update_inplace(X[0])


# ---- Binding ----


def test_a_binding_reads_and_writes_the_callers_memory():
    def program(ort):
        session, x, y = ort.InferenceSession(LAYER), X.copy(), np.zeros_like(X)
        z = ort.OrtValue.ortvalue_from_shape_and_type([3, 2], np.float32)
        binding = session.io_binding()
        binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data)
        binding.bind_ortvalue_output("z", z)
        binding.bind_output("y", "cpu", 0, TensorProto.FLOAT, y.shape, y.ctypes.data)
        session.run_with_iobinding(binding)
        first = binding.copy_outputs_to_cpu()
        x *= -1
        binding.synchronize_inputs()
        session.run_with_iobinding(binding, ort.RunOptions())
        binding.synchronize_outputs()
        addresses = [value.data_ptr() for value in binding.get_outputs()]
        return first, y, z.numpy().copy(), addresses == [z.data_ptr(), y.ctypes.data]

    assert_array_equal(agree(program)[1], -X @ W)


def test_a_binding_allocates_outputs_and_feeds_them_back():
    def program(ort):
        session = ort.InferenceSession(LAYER)
        binding = session.io_binding()
        binding.bind_cpu_input("x", X)
        binding.bind_output("y")
        was_there = binding.get_outputs()[0].has_value()
        session.run_with_iobinding(binding)
        (y,) = binding.get_outputs()
        binding.clear_binding_inputs()
        binding.clear_binding_outputs()
        binding.bind_ortvalue_input("x", y)
        binding.bind_output("z", "cpu")
        session.run_with_iobinding(binding)
        return was_there, answers(y), y.numpy().copy(), binding.copy_outputs_to_cpu()

    agree(program)


def test_a_failed_run_writes_no_output():
    session, fits = orlop.InferenceSession(LAYER), np.zeros_like(X)
    binding = session.io_binding()
    binding.bind_cpu_input("x", X)
    binding.bind_ortvalue_output("y", orlop.OrtValue(fits))
    binding.bind_ortvalue_output("z", orlop.OrtValue(np.zeros(1, np.float32)))
    with pytest.raises(RuntimeError, match=r"'z' is tensor\(float\) \[3, 2\], but"):
        session.run_with_iobinding(binding)
    assert not fits.any()
