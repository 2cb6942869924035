"""Usage: image.py FILE. Fails unless it is a PNG that fits the guide's column."""

import struct
import sys
from pathlib import Path

WIDEST = 640

content = Path(sys.argv[1]).read_bytes()
if not content.startswith(b"\x89PNG\r\n\x1a\n"):
    sys.exit("It is not a PNG.")
width, height = struct.unpack(">II", content[16:24])
if width > WIDEST:
    sys.exit(f"It is {width} pixels wide, and the column has {WIDEST}.")
print(f"{width} by {height} pixels, {len(content):,} bytes")
