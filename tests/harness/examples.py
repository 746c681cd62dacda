"""The shipped configuration, adapted to a test's ports and folders."""
from pathlib import Path

from harness import ROOT

DROP_IN = ROOT / "collectd.conf.d/rdma.conf"
EXAMPLES = ROOT / "collectd.conf.d/examples"


def example(name, changes=None):
    """The text of an example, with each key of `changes` replaced by its value."""
    text = (EXAMPLES / name).read_text()
    # Two passes, so that one replacement cannot match inside another.
    for number, old in enumerate(changes or {}):
        if str(old) not in text:
            raise ValueError(f"{name} does not contain {old}")
        text = text.replace(str(old), chr(0xE000 + number))
    for number, new in enumerate((changes or {}).values()):
        text = text.replace(chr(0xE000 + number), str(new))
    return text


def include(folder, name, changes=None):
    """A line that makes collectd load an adapted copy of an example."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    copy = Path(folder) / name
    copy.write_text(example(name, changes))
    return f'Include "{copy}"\n'


def start_with(collectd, tree, name, changes=None, options="", interval=1, **settings):
    """Starts collectd on a tree with the shipped drop-in and one example."""
    return collectd.launch(
        f'Include "{DROP_IN}"\n<Plugin rdma>\nSysfsRoot "{tree}"\n{options}\n</Plugin>\n'
        + include(collectd.folder, name, changes), interval=interval, **settings)
