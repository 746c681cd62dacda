"""The Containerfile's steps on a minimal Debian system, and the DaemonSet on the result."""
import shutil
import sys

from harness import BUILD, ROOT, run
from harness.kubernetes import instructions


def build(minimal, folder):
    """Follows the Containerfile as an image builder would, and gives its last stage."""
    stages = {}
    for word, rest in instructions():
        if word == "FROM":
            stage = minimal.copy(folder / f"stage{len(stages)}")
            stages[f"--from={rest.split()[-1]}"] = stage
        elif word == "RUN":
            stage.sh(rest, offline=False)
        elif word == "COPY":
            *origin, source, target = rest.split()
            context = stages[origin[0]].path if origin else ROOT
            shutil.copytree(f"{context}/{source}", f"{stage.path}/{target}", symlinks=True,
                            ignore=lambda at, _: (ROOT / ".dockerignore").read_text().split()
                            if at == f"{ROOT}/." else ())
        else:
            assert word in ("ARG", "ENTRYPOINT")
    return stage


def test_the_image_runs_as_the_daemonset(minimal, work):
    (folder := work / "image").mkdir()
    image = build(minimal, folder)
    assert "nixl" in image.sh("rdmastat --help").stdout
    assert not (image.path / "usr/bin/gcc").exists()
    run("make", "-C", ROOT, f"BUILD={BUILD}", BUILD / "programs/hold_objects")
    run(ROOT / "tests/kernel/guest", "--", "env", "CI=1", f"RDMA_BUILD={BUILD}",
        f"RDMA_IMAGE={image.path}", sys.executable, "-m", "pytest",
        "tests/kernel/test_kubernetes.py", cwd=ROOT)
    shutil.rmtree(folder)
