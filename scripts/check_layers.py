#!/usr/bin/env python3
"""Checks the host's layering: no module cycles, and no system interface outside `sys`."""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

HOST = Path(__file__).resolve().parent.parent / "host"
LAYERED_CRATES = ("mux", "runtime", "server", "view")
SYSTEM_INTERFACE = re.compile(r'\b(?:libc|rustix)::|"/proc\b')


def read_code(path: Path) -> str:
    """Returns the source at `path` without its comments and its test module."""
    source = re.split(r"#\[cfg\(test\)\]\nmod \w+ \{", path.read_text())[0]
    return re.sub(r"(?m)^\s*//.*$", "", source)


def list_root_names(code: str, root_pattern: str) -> Iterator[str]:
    """Yields the first segment of each path in `code` that starts at `root_pattern`."""
    for match in re.finditer(rf"(?<![\w:])(?:{root_pattern})(\w+|\{{[^;]*;)", code):
        without_nested_groups = re.sub(r"::\{[^}]*\}", "", match[1])
        yield from re.findall(r"(?:^|[{,])\s*(\w+)", without_nested_groups)


def build_module_graph(source_directory: Path) -> dict[str, set[str]]:
    """Maps each top-level module of a crate to the others that it uses."""
    root_code = read_code(source_directory / "lib.rs")
    owners = {name: name for name in re.findall(r"\bmod (\w+);", root_code)}
    for module, names in re.findall(
        r"\buse (?:crate::|self::)?(\w+)::([^;]+);", root_code
    ):
        if module in owners:
            for name in re.findall(r"\b(\w+)\b(?!::)", names):
                owners.setdefault(name, module)

    graph: dict[str, set[str]] = {}
    for path in source_directory.rglob("*.rs"):
        parts = path.relative_to(source_directory).with_suffix("").parts
        depth = len(parts) - (parts[-1] == "mod")
        names = list_root_names(read_code(path), "crate::|" + "super::" * depth)
        used_modules = {owners[name] for name in names if name in owners}
        graph.setdefault(parts[0], set()).update(used_modules - {parts[0]})
    return graph


def find_violations() -> Iterator[str]:
    """Yields a message for each crate with a cycle, and each file that bypasses `sys`."""
    for crate in LAYERED_CRATES:
        try:
            TopologicalSorter(build_module_graph(HOST / crate / "src")).prepare()
        except CycleError as error:
            cycle = " -> ".join(reversed(error.args[1]))
            yield f"host/{crate}: top-level modules form a cycle: {cycle}"
    for path in sorted(HOST.glob("*/src/**/*.rs")):
        if not path.is_relative_to(HOST / "sys") and SYSTEM_INTERFACE.search(
            read_code(path)
        ):
            yield f"{path.relative_to(HOST.parent)}: only host/sys may use libc, rustix or /proc"


if __name__ == "__main__":
    sys.exit("\n".join(find_violations()) or None)
