# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The uAPI header and the tables of names follow the netlink spec. No guest is needed."""

import ctypes

from vm import ynl
from vm.kernels import run
from vm.netlink import SPEC_PATH, spec

SOURCE = SPEC_PATH.parents[2]


def test_the_header_is_what_ynl_gen_makes_of_the_spec():
    assert ynl.HEADER_PATH.read_text() == ynl.header(), "run: cd tests && python3 -m vm.ynl"


def test_each_value_has_the_name_that_the_spec_gives_it(tmp_path):
    files = [f"kmod/portable/report/{name}.c" for name in ("names", "counters", "link-types")]
    run("cc", "-shared", "-fPIC", "-Iinclude", "-o", tmp_path / "names.so", *files, cwd=SOURCE)
    library = ctypes.CDLL(tmp_path / "names.so")

    enums = [name for name, each in spec().definitions.items() if each["type"] == "enum"]
    tables = {name: spec().values(name) for name in enums}
    counters = spec().sets["counters"].items()
    tables["counter"] = {name.replace("-", "_"): each["value"] for name, each in counters}
    for table, values in tables.items():
        name_of = library[f"gl_{table.replace('-', '_')}_name"]
        name_of.restype = ctypes.c_char_p
        assert {name_of(value).decode(): value for value in values.values()} == values
        assert name_of(max(values.values()) + 1) == b"unknown"


def test_the_operations_list_every_attribute_of_a_report():
    get, set_ = (spec().operations[name]["do"] for name in ("report-get", "report-set"))
    assert get["reply"]["attributes"] == list(spec().sets["report"])
    assert set(set_["request"]["attributes"]) == spec().sets["report"].keys() - {"sequence"}


def test_everything_in_the_spec_is_documented():
    items = [*spec().definitions.values(), *spec().operations.values()]
    items += [entry for each in spec().definitions.values() for entry in each.get("entries", [])]
    items += [attribute for each in spec().sets.values() for attribute in each.values()]
    assert [item["name"] for item in items if not item.get("doc")] == []
