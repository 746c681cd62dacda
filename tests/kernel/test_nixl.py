"""Rings on a pod's memory volume."""
import contextlib

from harness import run, wait_for
from harness.daemon import Collectd
from harness.rings import Follow, Ring, block, is_locked, lay_out_dead, transfer

TX = "nixl-test/derive-agent_tx_bytes"
WITHOUT_LEASES = ("setpriv", "--bounding-set=-lease", "--inh-caps=-lease")


def test_an_ended_agents_volume_can_be_unmounted_and_an_idle_agent_loses_nothing(tmp_path):
    """Two daemons at once, since each must sit out the idle timeout."""
    with contextlib.ExitStack() as stack:
        scenes = []
        for name, wrapper in (("root", ()), ("no-lease", WITHOUT_LEASES)):
            ended, running = volumes = [tmp_path / name / pod for pod in ("ended", "running")]
            for volume in volumes:
                volume.mkdir(parents=True)
                run("mount", "-t", "tmpfs", "tmpfs", volume)
                stack.callback(run, "umount", "--lazy", volume, check=False)
            lay_out_dead(ended, 300, transfer(1), capacity=64)
            idle = Ring(running / "idle")
            stack.callback(idle.close)
            run("chown", "-R", "1000", *volumes)
            collectd = stack.enter_context(Collectd(tmp_path / f"collectd-{name}"))
            collectd.start(block(tmp_path / name / "*"), wrapper=wrapper)
            collectd.until(lambda r: r[TX] == 300 and r["nixl-test/gauge-rings"] == 301)
            assert "busy" in run("umount", ended, check=False).stderr
            scenes.append((collectd, ended, idle, wrapper))
        watcher = stack.enter_context(Follow(tmp_path, scenes[0][1], "--peek", "--summary"))
        watcher.wait_for("backlog", 300)

        for collectd, ended, idle, wrapper in scenes:
            if wrapper:
                collectd.wait_for_message("CAP_LEASE")
            wait_for(lambda: run("umount", ended, check=False).returncode == 0, "the unmount")
            wait_for(lambda: is_locked(idle.path) != bool(wrapper), "the idle ring's state")
            for total in (1300, 2300, 3300):
                assert idle.write(transfer(1) * 1000) == 4000
                values = collectd.until(lambda r: r[TX] >= total and
                                        r["nixl-test/gauge-rings"] == 1)
                assert (values[TX], values["nixl-test/derive-ring_resets"]) == (total, 0)
            assert len(collectd.messages("CAP_LEASE")) == bool(wrapper)
