"""ImageDecoder, against Pillow."""

import io
import struct

import numpy as np
import pytest
from PIL import Image

import orlop
from harness import array, op


def decoder(pixel_format="RGB"):
    case = op("ImageDecoder", "u8[1]", pixel_format=pixel_format, dynamic=True)
    session = orlop.InferenceSession(case.model)
    return lambda file: session.run(None, {"x0": np.frombuffer(file, np.uint8)})[0]


def encode(kind, mode="RGB", **settings):
    file = io.BytesIO()
    Image.fromarray(array("u8[11,13,3]:0..256")).convert(mode).save(file, kind, **settings)
    return file.getvalue()


def bit_field_bmp():
    """Two rows of two 5-6-5 pixels, from the top."""
    header = struct.pack("<IiiHHI20x3I", 40, 2, -2, 1, 16, 3, 0xF800, 0x07E0, 0x001F)
    return struct.pack("<2sI4xI", b"BM", 74, 66) + header + bytes(range(9, 250, 33))


FILES = {
    **{f"png-{mode}": encode("PNG", mode) for mode in ["1", "L", "LA", "P", "RGB", "RGBA"]},
    **{f"jpeg-{mode}": encode("JPEG", mode) for mode in ["L", "RGB", "CMYK"]},
    **{f"bmp-{mode}": encode("BMP", mode) for mode in ["1", "L", "P", "RGB", "RGBA"]},
    **{f"pnm-{mode}": encode("PPM", mode) for mode in ["1", "L", "RGB"]},
    "png-transparent": encode("PNG", "P", transparency=3),
    "jpeg-progressive": encode("JPEG", progressive=True),
    "bmp-fields": bit_field_bmp(),
    "pbm-text": b"P1 # a comment\n3 2\n010\n1 1 0",
    "pgm-text": b"P2 2 1 15\n4 15",
    "ppm-wide": b"P6 1 1 1000\n\x00\x10\x01\x00\x03\xe8",
}


@pytest.mark.parametrize("name", FILES)
def test_pixels(name):
    image = Image.open(io.BytesIO(FILES[name])).convert("RGB")
    expected = {
        "RGB": np.array(image),
        "BGR": np.array(image)[..., ::-1],
        "Grayscale": np.array(image.convert("L"))[..., None],
    }
    for pixel_format, pixels in expected.items():
        np.testing.assert_array_equal(decoder(pixel_format)(FILES[name]), pixels, strict=True)


@pytest.mark.parametrize("name", ["png-P", "jpeg-RGB", "jpeg-progressive", "bmp-P", "pnm-RGB"])
def test_a_file_that_is_cut_short_gives_an_empty_image(name, capfd):
    decode = decoder()
    for size in range(len(FILES[name]) - 24):
        assert decode(FILES[name][:size]).shape == (0, 0, 3)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", FILES)
def test_damage_gives_an_image_or_an_error(name):
    decode = decoder()
    rng = np.random.default_rng(0)
    for _ in range(60):
        file = bytearray(FILES[name])
        file[rng.integers(min(len(file), 200))] = rng.integers(256)
        try:
            assert decode(file).shape[2] == 3
        except orlop.OrlopError as error:
            assert "decodes only" in str(error) or "limit" in str(error)


@pytest.mark.parametrize(
    ("file", "message"),
    [(encode("TIFF"), "is TIFF"), (encode("GIF"), "is GIF"), (b"P5 99999 99999 255\n0", "limit")],
    ids=["tiff", "gif", "huge"],
)
def test_errors(file, message):
    with pytest.raises(orlop.OrlopError, match=message):
        decoder()(file)
