"""Prints the named page of the docs as the Markdown of collectd-rdma(5), for lowdown."""
import re
import sys
from pathlib import Path

HEAD = """# NAME

collectd-rdma - configuration of collectd's rdma plugin

# DESCRIPTION
"""
FOOT = """
# SEE ALSO

**rdmastat**(1), **collectd.conf**(5)

The pages named above are in */usr/share/doc/collectd-rdma/docs*.
"""


def without_link(link: re.Match[str]) -> str:
    text, page = link[1], link[2].split("#")[0]
    return text if page in text else f"{text} (*{page}*)"


def convert_prose(text: str) -> str:
    text = re.sub(r"(?m)^## (.*)", lambda heading: "# " + heading[1].upper(), text)
    text = re.sub(r"(?m)^#(##+ )", r"\1", text)
    return re.sub(r"\[([^]]+)\]\(([^)]+)\)", without_link, text)


def convert(markdown: str) -> str:
    _title, body = markdown.split("\n", 1)
    parts = re.split(r"(?ms)(^```.*?^```\n)", body)
    return HEAD + "".join(part if part.startswith("```") else convert_prose(part)
                          for part in parts) + FOOT


if __name__ == "__main__":
    sys.stdout.buffer.write(convert(Path(sys.argv[1]).read_text(encoding="utf-8")).encode())
