# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The daemon after an upgrade that has left the last release's module loaded."""

import os
import shlex
import subprocess

import pytest

from sim import platforms
from vm import kernels
from vm.nvidia import publish, standing_in
from vm.product import SOURCE, link_directory

pytestmark = pytest.mark.full

RELEASE = "75d1a0f"
OLDER = "/run/older-gpulink.ko"


@pytest.fixture(scope="session")
def older_module(kernel):
    def build(directory):
        unpack = f"git archive {RELEASE} | tar -x -C {shlex.quote(str(directory))}"
        kernels.run("sh", "-c", unpack, cwd=SOURCE)
        make = "make", f"-j{os.cpu_count()}", "-C", directory, "module", f"KDIR={kernel.kdir}"
        kernels.run(*make, env={"PATH": os.environ["PATH"]})

    if subprocess.run(["git", "cat-file", "-e", RELEASE], cwd=SOURCE).returncode:
        pytest.skip("the release is not in this tree's history")
    return kernels.cached(f"gpulink-{RELEASE}-{kernel.release}", build) / "build/gpulink.ko"


def test_the_daemon_reads_for_itself_until_the_module_is_reloaded(guest, product, older_module):
    node = platforms.hgx_h200()
    node.function(0).ancestors()[-1].firmware_first = True
    product.discard_node()
    guest.present(node)
    guest.write(OLDER, older_module.read_bytes())
    near, _ = node.link_ids(2, node.switches[1])
    with standing_in(guest):
        publish(guest, node)
        guest.run("udevadm settle")
        product.forget()
        product.unload()
        guest.run(["insmod", OLDER])
        product.start()
        product.wait_until_healthy()
        gaps = product.device(node.addresses[0])["unobserved"]
        assert "aer_control" in [gap["source"] for gap in gaps]
        assert product.property("Source") == "direct"

        node.drop_cable(2, node.switches[1])
        publish(guest, node, "answers")
        product.wait_for_event("link-down", near)
        assert len([line for line in product.log() if "is older" in line]) == 1
        assert len([line for line in product.log() if "refuses" in line]) == 1

        product.unload()
        product.load()
        product.wait_for_source("kernel")
        product.wait_for_file(f"{link_directory(near)}/state", "down")
        product.discard_node()
