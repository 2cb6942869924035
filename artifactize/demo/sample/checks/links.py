"""Usage: links.py PAGE. Fails if a relative link or image of a Markdown page leads nowhere."""

import re
import sys
from pathlib import Path

page = Path(sys.argv[1])
targets = re.findall(r"\]\(([^):#]+)[)#]", page.read_text(encoding="utf-8"))
broken = [target for target in targets if not (page.parent / target).exists()]
if broken:
    sys.exit(f"{page.name} links to missing files: {', '.join(broken)}")
print(f"Links checked in {page.name}: {len(targets)}")
