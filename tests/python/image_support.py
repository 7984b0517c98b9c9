"""Cases of the operators on images, for their results and their gradients."""

import numpy as np

from harness import const, ints, op


def floats(*values):
    return np.array(values, np.float32)


def resize(x, scales=None, sizes=None, roi=None, **attributes):
    given = [roi and floats(*roi), scales and floats(*scales), sizes and ints(*sizes)]
    return op(
        "Resize", x, *(value if value is None else const(value) for value in given), **attributes
    )


WINDOW = {"kernel_shape": [3, 2], "strides": [2, 1], "pads": [1, 0, 1, 1]}
REGIONS = np.array(
    [[0.3, 1, 4, 5.5], [-6, -3, 2.2, 30], [2, 2, 2.1, 2.1], [1, 0, 3, 4]], np.float32
)


def random_resize(seed, dtype=None):
    rng = np.random.default_rng(seed)
    mode = ["nearest", "linear", "cubic"][seed % 3]
    coordinates = [
        "half_pixel",
        "half_pixel_symmetric",
        "pytorch_half_pixel",
        "align_corners",
        "asymmetric",
        "tf_crop_and_resize",
    ][seed // 3 % 6]
    axes = rng.permutation(4)[: rng.integers(1, 4)].tolist()
    target = {"scales": rng.uniform(0.4, 2.5, len(axes)).tolist()}
    if rng.integers(2):
        policy = str(rng.choice(["stretch", "not_larger", "not_smaller"]))
        target = {
            "sizes": rng.integers(3, 12, len(axes)).tolist(),
            "keep_aspect_ratio_policy": policy,
        }
    roi = [*rng.uniform(-0.2, 0.4, len(axes)), *rng.uniform(0.6, 1.2, len(axes))]
    return resize(
        f"{dtype or rng.choice(['f32', 'f64'])}[3,4,8,5]",
        roi=roi if coordinates == "tf_crop_and_resize" else None,
        mode=mode,
        axes=axes,
        coordinate_transformation_mode=coordinates,
        nearest_mode=str(rng.choice(["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"])),
        antialias=int(mode != "nearest" and rng.integers(2)),
        exclude_outside=int(mode != "nearest" and rng.integers(2)),
        extrapolation_value=7.0,
        **target,
    )
