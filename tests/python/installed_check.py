"""CI's check of `pip install .`. `write` needs onnx; `run` needs only what the install brought."""

import sys
from pathlib import Path

import numpy as np


def write(path):
    import onnx.parser

    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 21]>
        line (float[batch, 2] x) => (float[batch, 1] y) <float[2, 1] w = {0, 0}> {
            y = MatMul(x, w)
        }
    """)
    onnx.save(model, path)


def run(path):
    import orlop

    package = Path(orlop.__file__).parent
    assert package.is_relative_to(sys.prefix), f"{package} is not the installed package"
    assert (package / "py.typed").exists() and (package / "_native.pyi").exists()

    x = np.eye(2, dtype=np.float32)
    y = np.array([[3], [-2]], np.float32)
    trainer = orlop.Trainer(path, loss="mse", optimizer="sgd", lr=0.5)
    trainer.fit({"x": x}, y, epochs=15)
    trainer.properties["origin"] = "installed"
    resumed = orlop.Trainer(path, loss="mse", optimizer="sgd", lr=0.5)
    resumed.load(trainer.save())
    assert (resumed.step_count, dict(resumed.properties)) == (15, {"origin": "installed"})
    for each in (trainer, resumed):
        each.fit({"x": x}, y, epochs=30)
    assert resumed.export() == trainer.export()
    (predicted,) = orlop.InferenceSession(resumed.export()).run(None, {"x": x})
    np.testing.assert_allclose(predicted, y, rtol=1e-5)
    print(f"orlop {orlop.__version__} trains, resumes and runs from {package}")


if __name__ == "__main__":
    {"write": write, "run": run}[sys.argv[1]](sys.argv[2])
