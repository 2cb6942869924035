"""Checks that each image below the working folder begins and ends as its format does."""

import re
import sys
from pathlib import Path
from xml.parsers import expat

JPEG = rb"\xff\xd8\xff.*\xff\xda.*\xff\xd9"
FORMATS = {
    ".png": rb"\x89PNG\r\n\x1a\n.*IEND\xaeB`\x82",
    ".jpg": JPEG,
    ".jpeg": JPEG,
    ".gif": rb"GIF8[79]a.*\x00;\s*\Z",
    ".webp": rb"RIFF....WEBPVP8",
    ".avif": rb"....ftyp.{0,64}avi[fs]",
    ".ico": rb"\x00\x00\x01\x00|\x89PNG",
}
SUFFIXES = (*FORMATS, ".svg")


def is_whole(suffix: str, content: bytes) -> bool:
    if suffix == ".webp" and len(content) < 8 + int.from_bytes(content[4:8], "little"):
        return False
    if suffix in FORMATS:
        return bool(re.match(FORMATS[suffix], content, re.DOTALL))
    elements: list[str] = []
    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda name, _: elements.append(name)
    try:
        parser.Parse(content, True)
    except expat.ExpatError:
        return False
    return elements[0].rpartition(":")[2] == "svg"


def main() -> int:
    images = [
        path
        for path in sorted(Path().rglob("*"))
        if path.suffix.lower() in SUFFIXES
        and "node_modules" not in path.parts
        and not path.is_dir()
    ]
    broken = [path for path in images if not is_whole(path.suffix.lower(), path.read_bytes())]
    for path in broken:
        print(f"{path}: It is cut short, or is no {path.suffix[1:].upper()} image.")
    print(f"Images checked: {len(images)}. Faults: {len(broken)}.")
    return 1 if broken or not images else 0


if __name__ == "__main__":
    sys.exit(main())
