"""RNN, GRU and LSTM in NumPy, with the inputs and attributes that onnx.reference ignores."""

import numpy as np

# Each has the defaults of its alpha and beta, if it takes them.
FUNCTIONS = {
    "Sigmoid": (lambda x: 1 / (1 + np.exp(-x)),),
    "Tanh": (np.tanh,),
    "Relu": (lambda x: np.maximum(x, 0),),
    "Affine": (lambda x, alpha, beta: alpha * x + beta, 1, 0),
    "LeakyRelu": (lambda x, alpha: np.where(x < 0, alpha * x, x), 0.01),
    "ThresholdedRelu": (lambda x, alpha: np.where(x > alpha, x, 0), 1),
    "ScaledTanh": (lambda x, alpha, beta: alpha * np.tanh(beta * x), 1, 1),
    "HardSigmoid": (lambda x, alpha, beta: np.clip(alpha * x + beta, 0, 1), 0.2, 0.5),
    "Elu": (lambda x, alpha: np.where(x < 0, alpha * np.expm1(x), x), 1),
    "Softsign": (lambda x: x / (1 + abs(x)),),
    "Softplus": (lambda x: np.logaddexp(x, 0),),
}
USUAL = {"RNN": ["Tanh"], "GRU": ["Sigmoid", "Tanh"], "LSTM": ["Sigmoid", "Tanh", "Tanh"]}


def _functions(names, attributes):
    lists = [iter(attributes.get(f"activation_{key}", ())) for key in ("alpha", "beta")]

    def bind(function, *defaults):
        settings = [next(given, default) for given, default in zip(lists, defaults, strict=False)]
        return lambda x: function(x, *settings)

    return [bind(*FUNCTIONS[name]) for name in names]


def _step(kind, attributes, functions, projected, r, bias, peepholes, h, c):
    """The next hidden and cell states."""
    clip = attributes.get("clip", np.inf)
    recurrent = h @ r.T + bias

    def activate(index, x):
        return functions[index](np.clip(x, -clip, clip))

    if kind == "RNN":
        return activate(0, projected + recurrent), c
    if kind == "GRU":
        last = slice(2 * h.shape[1], None)
        update, reset, _ = np.hsplit(activate(0, projected + recurrent), 3)
        if attributes.get("linear_before_reset"):
            remembered = reset * recurrent[:, last]
        else:
            remembered = (reset * h) @ r[last].T + bias[last]
        return (1 - update) * activate(1, projected[:, last] + remembered) + update * h, c
    i, o, f, candidate = np.hsplit(projected + recurrent, 4)
    p_i, p_o, p_f = np.split(peepholes, 3)
    i = activate(0, i + p_i * c)
    f = 1 - i if attributes.get("input_forget") else activate(0, f + p_f * c)
    c = f * c + i * activate(1, candidate)
    return activate(0, o + p_o * c) * functions[2](c), c


def run_layer(kind, attributes, x, w, r, b=None, lengths=None, h0=None, c0=None, p=None):
    """Y, Y_h and Y_c."""
    batch_first = attributes.get("layout")
    if batch_first:
        x, h0, c0 = (None if each is None else each.swapaxes(0, 1) for each in (x, h0, c0))
    (steps, batch, _), (passes, rows, hidden) = x.shape, r.shape
    b = np.zeros((passes, 2 * rows)) if b is None else b
    p = np.zeros((passes, 3 * hidden)) if p is None else p
    started = True if lengths is None else lengths[:, None] > 0
    last_h, last_c = (
        np.zeros((passes, batch, hidden)) if given is None else given * started
        for given in (h0, c0)
    )
    functions = _functions(attributes.get("activations", USUAL[kind] * passes), attributes)
    y = np.zeros((steps, passes, batch, hidden))
    for d in range(passes):
        own = functions[d * len(USUAL[kind]) :]
        backwards = d == 1 or attributes.get("direction") == "reverse"
        for t in range(steps)[:: -1 if backwards else 1]:
            projected = x[t] @ w[d].T + b[d, :rows]
            weights = r[d], b[d, rows:], p[d]
            h, c = _step(kind, attributes, own, projected, *weights, last_h[d], last_c[d])
            active = slice(None) if lengths is None else t < lengths
            y[t, d, active] = last_h[d, active] = h[active]
            last_c[d, active] = c[active]
    if batch_first:
        return y.transpose(2, 0, 1, 3), last_h.swapaxes(0, 1), last_c.swapaxes(0, 1)
    return y, last_h, last_c
