# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The netlink spec and the uAPI header say the same. No guest is needed."""

import re

from vm.kernels import run
from vm.netlink import SPEC_PATH, spec

HEADER = SPEC_PATH.with_suffix(".h")


def c_name(*words):
    return "_".join(["gpulink", *words]).upper().replace("-", "_")


def numbers_in_spec():
    numbers = {c_name("family-version"): spec().raw.get("version", 1)}
    for name, definition in spec().definitions.items():
        if definition["type"] == "const":
            numbers[c_name(name)] = definition["value"]
        else:
            numbers |= {c_name(name, entry): value for entry, value in spec().values(name).items()}
    lists = {f"a-{name}": each for name, each in spec().sets.items()} | {"cmd": spec().operations}
    for prefix, items in lists.items():
        numbers |= {c_name(prefix, name): item["value"] for name, item in items.items()}
        numbers[c_name(prefix, "max")] = len(items)
    return numbers


def test_the_header_has_the_names_and_values_of_the_spec(tmp_path):
    (group,) = spec().raw["mcast-groups"]["list"]
    strings = {c_name("family-name"): spec().raw["name"]}
    strings[c_name("mcgrp", group["name"])] = group["name"]
    names = set(re.findall(r"\bGPULINK_\w+", HEADER.read_text()))
    lines = [f'printf("{n} %{"s" if n in strings else "d"}\\n", {n});' for n in names]
    program = f'#include <stdio.h>\n#include "{HEADER}"\nint main(void) {{ {"".join(lines)} }}'
    run("cc", "-x", "c", "-o", tmp_path / "values", "-", input=program)

    in_header = dict(line.split() for line in run(tmp_path / "values").splitlines())
    assert in_header == strings | {name: str(value) for name, value in numbers_in_spec().items()}


def test_everything_in_the_spec_is_documented():
    items = [*spec().definitions.values(), *spec().operations.values()]
    items += [entry for each in spec().definitions.values() for entry in each.get("entries", [])]
    items += [attribute for each in spec().sets.values() for attribute in each.values()]
    assert [item["name"] for item in items if not item.get("doc")] == []
