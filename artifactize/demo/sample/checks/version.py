"""Usage: version.py CHANGELOG MODULE. Fails unless the first entry is the module's version."""

import re
import runpy
import sys
from pathlib import Path

newest = re.findall(r"^## (.+)", Path(sys.argv[1]).read_text(encoding="utf-8"), re.MULTILINE)[0]
version = runpy.run_path(sys.argv[2])["__version__"]
if newest != version:
    sys.exit(f"The changelog begins with {newest}, but the library is {version}.")
print(f"Both say {version}.")
