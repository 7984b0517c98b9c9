"""Describes the Python package and the command line for abi.py.

Each parameter and flag is a fact of its own, so that a new one is growth and no break.
"""

import enum
import importlib
import inspect
import re
import sys

from release_support import BUILD, run

MODULES = [
    "orlop",
    "orlop.backend",
    "orlop.capi.onnxruntime_inference_collection",
    "orlop.capi.onnxruntime_pybind11_state",
    "orlop.training.api",
    "orlop.training.artifacts",
    "orlop.training.onnxblock",
    "orlop.training.onnxblock.blocks",
    "orlop.training.onnxblock.loss",
    "orlop.training.onnxblock.optim",
]


def parameters(name, function):
    facts = {}
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.name == "self":
            continue
        is_positional = each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
        facts[f"{name}({each.name})"] = f"at {place}" if is_positional else each.kind.description
        if each.default is not each.empty:
            facts[f"{name}({each.name}=)"] = "optional"
    return facts


def own_members(cls):
    """What it has from Orlop's classes, since the others differ between versions of Python."""
    bases = [base for base in reversed(cls.__mro__) if base.__module__.startswith("orlop")]
    names = {name for base in bases for name in [*vars(base), *inspect.get_annotations(base)]}
    return sorted(name for name in names if not name.startswith("_") or name == "__init__")


def class_facts(name, cls):
    facts = {name: "class"}
    if issubclass(cls, enum.Enum):
        return facts | {f"{name}.{key}": "constant" for key in cls.__members__}
    for key in own_members(cls):
        member = getattr(cls, key, None)
        is_method = inspect.isfunction(member) or inspect.ismethod(member)
        facts[f"{name}.{key}"] = "method" if is_method else "attribute"
        if is_method:
            facts |= parameters(f"{name}.{key}", member)
    return facts


def public_names(module):
    """Without `__all__`, those that it defines itself."""
    defined = vars(module).items()
    own = [key for key, each in defined if getattr(each, "__module__", "") == module.__name__]
    return getattr(module, "__all__", [key for key in own if not key.startswith("_")])


def python():
    sys.path.insert(0, str(BUILD / "python"))
    facts, first_names = {}, {}
    for module in map(importlib.import_module, MODULES):
        for key in public_names(module):
            name, thing = f"{module.__name__}.{key}", getattr(module, key)
            if inspect.isclass(thing) and first_names.setdefault(thing, name) != name:
                facts[name] = f"another name of {first_names[thing]}"
            elif inspect.isclass(thing):
                facts |= class_facts(name, thing)
            elif inspect.isfunction(thing):
                facts |= {name: "function"} | parameters(name, thing)
            else:
                facts[name] = "attribute"
    return facts


def command():
    program = BUILD / "bin" / "orlop"
    facts = {}
    for name in re.findall(r"^  (\w+(?: \w+)?)  ", run(program, "--help"), re.MULTILINE):
        facts[name] = "command"
        text = run(program, *name.split(), "--help")
        for flags, value in re.findall(r"^  ((?:-\w, )?--[\w-]+)( \S)?", text, re.MULTILINE):
            facts |= {
                f"{name} {flag}": "value" if value else "switch" for flag in flags.split(", ")
            }
    return facts
