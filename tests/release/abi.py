"""Describes the interface that programs are written against, and compares it with abi/*.txt.

Run as a program, it adds what is new to those files. It never removes or changes a line.
"""

import re
import sys
import tempfile
from pathlib import Path

from pycparser import c_ast, c_generator, c_parser

import fronts
from release_support import BUILD, HEADER, HERE, run

PINS = HERE / "abi"
SUBJECTS = ("functions", "constants", "structs", "symbols", "shim", "python", "command")

# Orlop makes these and passes one at a time, so they can grow as those that start with `size` can.
PASSED_BY_ORLOP = {"orlop_call", "orlop_progress"}


def parse(header):
    """Without the standard headers, which use the compiler's extensions."""
    widths = [f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)]
    source = "".join(f"typedef int {name};" for name in ["size_t", *widths])
    source += "\n" + re.sub(r"#include <.*>", "", header.read_text())
    with tempfile.NamedTemporaryFile("w", suffix=".c") as file:
        print(source, file=file, flush=True)
        tree = c_parser.CParser().parse(run("cc", "-E", "-P", "-U__GNUC__", file.name))
    return [each for each in tree.ext if not re.fullmatch(r"\w+_t", each.name or "")]


def walk(node):
    yield node
    for child in node:
        yield from walk(child)


def spell(declaration):
    """Its type. The names of parameters are no part of that."""
    for node in walk(declaration):
        if isinstance(node, c_ast.TypeDecl):
            node.declname = None
    return c_generator.CGenerator().visit(c_ast.Typename(None, [], None, declaration.type))


def evaluate(header, expressions):
    """Asks the compiler for the value of each."""
    prints = "".join(f'printf("%lld\\n", (long long)({each}));\n' for each in expressions)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "main.c").write_text(f"#include <stdio.h>\nint main(void) {{\n{prints}}}\n")
        run("cc", "-include", header, "main.c", "-o", "main", cwd=folder)
        return dict(zip(expressions, run(Path(folder, "main")).split(), strict=True))


def definitions(declarations, kind):
    return [node for each in declarations for node in walk(each) if isinstance(node, kind)]


def functions(header):
    """With the types of callbacks."""
    callable_ones = [each for each in parse(header) if isinstance(each.type, c_ast.FuncDecl)]
    return {each.name: spell(each) for each in callable_ones}


def constants(header):
    names = [each.name for each in definitions(parse(header), c_ast.Enumerator)]
    names += re.findall(r"^#define (ORLOP_\w+) [-(\d]", header.read_text(), re.MULTILINE)
    return evaluate(header, names)


def structs(header):
    """Sizes and offsets are those of every 64-bit system."""
    facts = {}
    for struct in definitions(parse(header), c_ast.Struct):
        if not struct.decls:
            continue
        name = struct.name
        for field in struct.decls:
            facts[f"{name}.{field.name}"] = f"offsetof({name}, {field.name})", f"{spell(field)} at"
        if struct.decls[0].name != "size" and name not in PASSED_BY_ORLOP:
            facts[name] = f"sizeof({name})", "a fixed size of"
    values = evaluate(header, [expression for expression, _ in facts.values()])
    return {name: f"{text} {values[expression]}" for name, (expression, text) in facts.items()}


def exports(library):
    """An absolute symbol is only the name of a version."""
    listing = run("nm", "--dynamic", "--defined-only", "--format=posix", library)
    rows = sorted(line.split() for line in listing.splitlines())
    found = {name: "function" if kind == "T" else "data" for name, kind, *_ in rows if kind != "A"}
    return {"SONAME": re.search(r"soname: \[(.*)\]", run("readelf", "-d", library))[1]} | found


def describe(subject):
    """The facts of today's header or build, by name."""
    if subject in ("python", "command"):
        return getattr(fronts, subject)()
    if subject == "symbols":
        return exports(BUILD / "lib/liborlop.so")
    if subject == "shim":
        return exports(BUILD / "lib/orlop/compat/libonnxruntime.so")
    return {"functions": functions, "constants": constants, "structs": structs}[subject](HEADER)


def pinned(subject):
    lines = (PINS / f"{subject}.txt").read_text().splitlines()
    return dict(line.split(": ", 1) for line in lines if not line.startswith("#"))


def breaks(pins, facts):
    return [
        f"{name} was `{was}`, and is " + (f"`{facts[name]}`" if name in facts else "gone")
        for name, was in pins.items()
        if facts.get(name) != was
    ]


def additions(pins, facts):
    return [f"{name}: {fact}" for name, fact in facts.items() if name not in pins]


def main():
    broken = []
    for subject in SUBJECTS:
        pins, facts = pinned(subject), describe(subject)
        broken += breaks(pins, facts)
        added = additions(pins, facts)
        with (PINS / f"{subject}.txt").open("a") as file:
            file.writelines(f"{line}\n" for line in added)
        print(f"{subject}.txt: {len(added)} added")
    if broken:
        sys.exit("\n".join(["These break programs that exist, and were not changed:", *broken]))


if __name__ == "__main__":
    main()
