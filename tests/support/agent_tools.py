"""The public `agent-tools` example, with stand-ins for the two files that it comes without."""

import struct
import zlib
from pathlib import Path

EXAMPLE = Path(__file__).parents[3] / "shared/data/artf/agent-tools"

_COVERAGE = '''\
"""Maps each requirement id to the lines of spec.md that cite it."""

import json
import re
import sys
from pathlib import Path

request = json.load(sys.stdin)
lines = Path(request["context"]["artifactPath"], "spec.md").read_text().splitlines()
cited = {
    name: [number for number, line in enumerate(lines, 1) if re.search(rf"\\b{name}\\b", line)]
    for name in re.findall(r"^- (R[0-9]+):", Path(sys.argv[1]).read_text(), re.MULTILINE)
}
wanted = request["args"].get("id")
if wanted is None or wanted in cited:
    reply = {"content": [{"type": "json", "data": {wanted: cited[wanted]} if wanted else cited}]}
else:
    reply = {"content": [{"type": "text", "text": f"There is no {wanted}."}], "isError": True}
json.dump(reply, sys.stdout)
'''
_BLUE, _ORANGE, _GREEN = b"\x1f\x77\xb4", b"\xff\x7f\x0e", b"\x2c\xa0\x2c"


def example_files() -> dict[str, bytes]:
    files = (path for path in EXAMPLE.rglob("*") if path.is_file())
    return {path.relative_to(EXAMPLE).as_posix(): path.read_bytes() for path in files} | {
        "spec/coverage.py": _COVERAGE.encode(),
        "spec/diagram.png": diagram(),
    }


def diagram(side: int = 32) -> bytes:
    """A PNG of three squares, from left to right as the specification describes them."""
    row = b"\0" + _BLUE * side + _ORANGE * side + _GREEN * side
    header = struct.pack(">IIBBBBB", 3 * side, side, 8, 2, 0, 0, 0)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(row * side), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )
