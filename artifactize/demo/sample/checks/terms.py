"""Usage: terms.py PAGE GLOSSARY. Fails if a *term* of a Markdown page is not in the glossary."""

import re
import sys
from pathlib import Path

page, glossary = (Path(name).read_text(encoding="utf-8") for name in sys.argv[1:])
used = set(re.findall(r"(?<!\*)\*([a-z ]+)\*", page.lower()))
defined = {line.partition(":")[0] for line in glossary.splitlines()}
if used - defined:
    sys.exit(f"Not in the glossary: {', '.join(sorted(used - defined))}")
print(f"All defined: {', '.join(sorted(used))}")
