"""Checks the pages below the working folder: UTF-8, no conflict markers, no link to a lost file."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

SUFFIXES = (".md", ".mdx", ".markdown", ".rst", ".adoc")
CODE = re.compile(r"^[ \t>]*(`{3,}|~{3,}).*?^[ \t>]*\1|<!--.*?-->|`[^`\n]+`", re.M | re.S)
MARKDOWN = re.compile(
    r"\]\(\s*<([^>\n]+)>|\]\(\s*((?:[^\s()]|\([^\s()]*\))+)"
    r'|^ {0,3}\[[^\]^\n]+\]: +<?([^\s>]+)|\b(?:src|href)="([^"\n]+)"',
    re.M,
)
RST = re.compile(r"^\.\. (?:\|.+\| )?(?:image|figure|include|literalinclude):: +(\S+)", re.M)
ASCIIDOC = re.compile(r"^include::([^\[\n]+)\[", re.M)
CONFLICT = re.compile(r"^<{7} .*\n(?:.*\n)*?={7}\n", re.M)
# Addresses, templates and a site's own routes are not files.
FILE = re.compile(r"(?!/|[a-zA-Z][\w+.-]*:)[^{}<>*$]*\.(?!html?$)[a-zA-Z]\w*")


def exists(path: str) -> bool:
    """By listing folders. That is traced, so this check runs again when the file goes."""
    folder = "."
    for step in Path(os.path.normpath(path)).parts:
        try:
            if step != ".." and step not in os.listdir(folder):
                return False
        except OSError:  # It is a file, or lies outside the project.
            return False
        folder = os.path.join(folder, step)
    return os.path.exists(folder)


def faults(page: Path) -> Iterator[str]:
    try:
        text = page.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        yield f"{page}: {error}"
        return
    links = {".rst": RST, ".adoc": ASCIIDOC}.get(page.suffix.lower(), MARKDOWN)
    if links is MARKDOWN:
        text = CODE.sub(lambda code: "\n" * code[0].count("\n"), text)
    if CONFLICT.search(text):
        yield f"{page}: It holds a merge conflict."
    for link in links.finditer(text):
        target = unquote(re.split("[#?]", link[link.lastindex or 0])[0])
        if FILE.fullmatch(target) and not exists(str(page.parent / target)):
            line = text.count("\n", 0, link.start()) + 1
            yield f"{page}:{line}: There is no {target}."


def main() -> int:
    pages = [
        path
        for path in sorted(Path().rglob("*"))
        if path.suffix.lower() in SUFFIXES
        and "node_modules" not in path.parts
        and not path.is_dir()
    ]
    found = [fault for page in pages for fault in faults(page)]
    print(*found, f"Pages checked: {len(pages)}. Faults: {len(found)}.", sep="\n")
    return 1 if found or not pages else 0


if __name__ == "__main__":
    sys.exit(main())
