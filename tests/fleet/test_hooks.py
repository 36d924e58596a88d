# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The check for NHC and the plugin for node-problem-detector, neither of which Debian has."""

import json
import os
import subprocess

import pytest
import yaml

from daemon.harness import BUILD
from sim import platforms

from .hooks import install_hooks
from .tools import HOUR_USEC, PACKAGING, run, wait_for_health, watch_until_ok

KUBERNETES = PACKAGING / "kubernetes"
MONITOR = json.loads((KUBERNETES / "gpulink-monitor.json").read_text())
MANIFESTS = {
    document["kind"]: document
    for path in KUBERNETES.glob("*.yaml")
    for document in yaml.safe_load_all(path.read_text())
}
POD = MANIFESTS["DaemonSet"]["spec"]["template"]["spec"]
(CONTAINER,) = POD["containers"]
(RULE,) = MONITOR["rules"]

# What NHC does with a check, and what it offers one.
NHC = """
set -f
die() { echo "drain $2"; exit "$1"; }
log() { :; }
ONLINE_NODE="echo resume"
. "$0"
check_gpulink "$@" && eval $ONLINE_NODE
"""


def test_nhc_drains_on_a_fault_and_resumes_only_on_a_clean_ok(tmp_path, daemon):
    node = watch_until_ok(daemon, platforms.mi300x())
    link = node.link_ids(0, 1)[0]
    command = ["bash", "-c", NHC, install_hooks(tmp_path, daemon) / "gpulink.nhc"]

    def nhc(*arguments):
        result = subprocess.run([*command, *arguments], capture_output=True, text=True)
        return result.returncode, result.stdout

    assert nhc() == (0, "resume\n")
    assert nhc("--fail-on", "typo") == (0, "")
    node.drop_cable(0, 1)
    wait_for_health(daemon, "critical")
    status, action = nhc()
    assert status == 1 and action.startswith(f"drain gpulink: CRITICAL: link-down {link}")
    daemon.call("Silence", "sts", link, HOUR_USEC, "cable on order")
    wait_for_health(daemon, "ok")
    assert nhc() == (0, "")
    daemon.call("AcceptBaseline", "s", link)
    assert nhc() == (0, "resume\n")
    node.bind(7, "vfio-pci")
    daemon.wait_for(lambda: daemon.device(node.addresses[7])["state"] == "passthrough")
    assert nhc() == (0, "")
    daemon.stop()
    assert nhc() == (0, "")
    assert nhc("--fail-on", "unknown")[0] == 1


def test_the_kubernetes_files_agree():
    (generated,) = MANIFESTS["Kustomization"]["configMapGenerator"]
    (volume,) = (each for each in POD["volumes"] if "configMap" in each)
    assert volume["configMap"]["name"] == generated["name"]
    (mount,) = (each for each in CONTAINER["volumeMounts"] if each["name"] == volume["name"])
    assert all((KUBERNETES / name).exists() for name in generated["files"])
    assert {f"{mount['mountPath']}/{name}" for name in generated["files"]} == {
        RULE["path"],
        CONTAINER["command"][1].removeprefix("--config.custom-plugin-monitor="),
    }

    taint = MANIFESTS["NodeReadinessRule"]["spec"]
    assert RULE["condition"] == MONITOR["conditions"][0]["type"] == taint["conditions"][0]["type"]
    assert taint["nodeSelector"]["matchLabels"] == POD["nodeSelector"]


# A root with nothing but the node's /usr and a static shell, so that no library comes from it.
POD_ROOT = """
set -e
root=$0 build=$1
shift
mount --rbind /usr "$root/host/usr"
mount --bind "$build" "$root/host/usr/local/bin"
exec /usr/sbin/chroot "$root" "$@"
"""


def test_the_plugin_runs_the_nodes_gpulinkctl_from_a_root_without_libraries(tmp_path, daemon):
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.getuid() else [])]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("mount namespaces are not allowed here")
    root = tmp_path / "pod"
    (usr,) = (each["mountPath"] for each in CONTAINER["volumeMounts"] if each["name"] == "usr")
    (root / usr.lstrip("/")).mkdir(parents=True)
    for name in "sh", "uname":
        run("install", "-D", "/bin/busybox", root / "bin" / name)
    run("install", "-D", KUBERNETES / "host-gpulinkctl", root / RULE["path"].lstrip("/"))

    def plugin():
        command = [*unshare, "sh", "-c", POD_ROOT, root, BUILD, RULE["path"], *RULE["args"]]
        environment = {"PATH": "/usr/bin:/bin", "DBUS_SYSTEM_BUS_ADDRESS": daemon.bus_address}
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert result.stderr == ""
        assert len(result.stdout.strip()) <= MONITOR["pluginConfig"]["max_output_length"]
        return result.returncode, result.stdout

    node = watch_until_ok(daemon, platforms.mi300x())
    assert plugin()[0] == 0
    node.drop_cable(0, 1)
    wait_for_health(daemon, "critical")
    status, message = plugin()
    assert status == 1 and node.link_ids(0, 1)[0] in message
    daemon.stop()
    assert plugin()[0] == 3
