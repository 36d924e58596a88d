# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A site's profile that does not fit the node."""

from sim import platforms

from .first_sight import first_sight


def test_links_of_another_type_than_the_profiles_are_one_problem_for_each_gpu(warp, tmp_path):
    node = platforms.hgx_h200()
    function, profile = node.function(0), tmp_path / "site.conf"
    profile.write_text(
        f"[Profile]\nDevices={function.vendor:x}:{function.device:x}\n"
        "GPUs=8\nLinkType=xgmi\nLinks=18\n"
    )
    warp.watch(node, f"[Daemon]\nProfile={profile}\n")
    warp.run(5)
    events = warp.expect(*(("link-degraded", gpu) for gpu in node.addresses))
    assert {event.details["reason"] for event in events} == {"links-missing"}


def test_the_catalogue_speaks_where_a_site_profile_is_silent_on_links(warp):
    path = warp.directory / "site.conf"
    path.write_text("[Profile]\nName=Ours\nDevices=10de:20b0\nGPUs=4\n")
    node = platforms.a100_mesh()
    for gpu in node.gpus:
        node.isolate(gpu)
    line = first_sight(warp, node, f"[Daemon]\nProfile={path}\n")
    assert line.startswith("CRITICAL")
    assert warp.describe()["links"][node.link_id(0, 0)]["vouched_by"] == ["catalogue"]
