# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Parses what nvidia-smi, amd-smi and rocm-smi print. GPUs are keyed by the tool's index."""

import json
import re

PLACEHOLDER = "ffffffff:ff:ff.0"
ADDRESS = r"[0-9A-Fa-f]{4,8}:[0-9A-Fa-f]{2}:[0-9A-Fa-f]{2}\.[0-7]"


def address(text):
    """As sysfs spells it."""
    domain, rest = text.strip().lower().split(":", 1)
    return f"{int(domain, 16):04x}:{rest}"


def gpu_addresses(text):
    """nvidia-smi --query-gpu=index,pci.bus_id --format=csv,noheader"""
    return {int(n): address(bus) for n, bus in re.findall(rf"^(\d+), *({ADDRESS})", text, re.M)}


def _by_gpu(text):
    pieces = re.split(r"^GPU (\d+):", text, flags=re.M)[1:]
    return zip(map(int, pieces[::2]), pieces[1::2], strict=True)


def link_speeds(text):
    """nvidia-smi nvlink -s: bytes a second, or None for a link without a speed."""
    pattern = r"^\s*Link (\d+): (?:([\d.]+) GB/s)?"
    return {
        gpu: {
            int(link): round(float(speed) * 1000) * 10**6 if speed else None
            for link, speed in re.findall(pattern, lines, re.M)
        }
        for gpu, lines in _by_gpu(text)
    }


def remotes(text):
    """nvidia-smi nvlink -R: the far device and port of each link."""
    pattern = rf"Link (\d+): Remote Device ({ADDRESS}): Link (\d+)"
    return {
        gpu: {
            int(link): (address(far), int(port)) for link, far, port in re.findall(pattern, lines)
        }
        for gpu, lines in _by_gpu(text)
    }


def matrix(text):
    """nvidia-smi topo -m, or rocm-smi --showtopoweight: the cell of each pair, in both orders."""
    rows = [line.split() for line in re.sub(r"\x1b\[[0-9;]*m", "", text).splitlines()]
    rows = [row for row in rows if len(row) > 1 and re.fullmatch(r"GPU\d+", row[0])]
    rows = {int(row[0][3:]): row[1:] for row in rows if not re.match("GPU|NIC|CPU|mlx", row[1])}
    return {
        (a, b): cell
        for a, cells in rows.items()
        for b, cell in zip(rows, cells, strict=False)
        if a != b
    }


def amd_table(text, title):
    """One table of amd-smi topology: the cell of each pair of addresses."""
    found = re.search(rf"^{title} TABLE:\n(.*?)(?:\n\s*\n|\Z)", text, re.M | re.S)
    heading, *rows = [line.split() for line in found[1].splitlines()] if found else [[]]
    return {
        (address(row[0]), address(b)): cell
        for row in rows
        for b, cell in zip(heading, row[1:], strict=False)
        if row[0] != b
    }


def amd_link_states(text):
    """amd-smi xgmi --link-status: the letters U, D and X of each address."""
    rows = re.findall(rf"^GPU\d+ +({ADDRESS})((?: +[UDX])+) *$", text, re.M)
    return {address(gpu): letters.split() for gpu, letters in rows}


def rocm_addresses(text):
    """rocm-smi --showbus --json"""
    start = text.find("{")
    cards = json.JSONDecoder().raw_decode(text[start:])[0] if start >= 0 else {}
    buses = [card["PCI Bus"] for card in cards.values() if "PCI Bus" in card]
    return dict(enumerate(map(address, buses)))
