"""Values and their type infos, by themselves."""

import pytest

COMMON_TYPES = [*range(1, 8), *range(9, 14), *range(16, 24)]


def test_element_types_agree(client):
    lines = client("values_tensors.c").agrees("element_types", *COMMON_TYPES)
    assert len(lines) == len(COMMON_TYPES)


@pytest.mark.parametrize(("number", "size"), [(14, 120), (15, 240), (24, 4), (25, 4), (26, 15)])
def test_complex_and_newer_element_types(client, number, size):
    """Fifteen elements of complex64, complex128, uint2, int2 and float8e8m0."""
    elements = bytes(i * 7 % 256 for i in range(size)).hex()
    lines = client("values_tensors.c").on_ours("element_types", number)
    assert lines == [f"{number}: kind 1 (type {number} [3,5]) {elements}"]


@pytest.mark.parametrize("scenario", ["shapes", "borrowed", "allocators", "shape_infos"])
def test_tensors_agree(client, scenario):
    client("values_tensors.c").agrees(scenario)


@pytest.mark.parametrize("scenario", ["strings", "sequences", "maps", "wrong_kinds"])
def test_containers_agree(client, scenario):
    client("values_containers.c").agrees(scenario)


def test_copies_tensors_on_the_cpu(client):
    """ONNX Runtime copies only for devices."""
    *calls, numbers, strings = client("values_tensors.c").on_ours("copies")
    assert [call.rpartition(" ")[2] for call in calls] == ["2", "2", "0"]
    assert numbers.endswith(" 0000803f00000040")
    assert strings.endswith(" 'a' 'bc'")
