"""The built-ins that find things: list, glob and grep."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from posixpath import normpath
from time import monotonic

from runs.agents.tools.patterns import Pattern, glob_matcher, line_pattern
from runs.agents.tools.reach import Entries, View
from runs.agents.tools.reading import FILE_BYTES
from runs.agents.tools.results import Result, ToolError
from runs.agents.tools.text import decoded, fence, file_name, fitting
from runs.artifacts.paths import is_within, relative
from runs.trees.tree import Entry, join

MOST_RESULTS = 200
SEARCH_SECONDS = 10
_SEARCH_FILES = 10_000
_SEARCH_BYTES = 64 * 1024 * 1024
_BATCH_FILES = 500
_SHOWN_BYTES = 400
_FIRST_FOLDER = re.compile(r"(\.\./)*+[^/]+/")  # A listed part may lie outside its whole.
# RE2 cannot be interrupted, so it gets whole lines in blocks, with a look at the clock between.
_BLOCK = re.compile(rb"(?s).{0,65535}\n|.{1,65536}")


def list_folder(view: View, path: str, offset: int = 0, limit: int = MOST_RESULTS) -> Result:
    lines = set()
    for each, entry in view.below(path).items():
        way = relative(each, path)
        if subfolder := _FIRST_FOLDER.match(way):
            lines.add(file_name(normpath(join(view.shown(path), subfolder[0])) + "/"))
        else:
            lines.add(described(view.shown(each), entry))
    return _names(sorted(lines), offset, limit, "entries")


def glob(view: View, pattern: str, path: str, offset: int = 0) -> Result:
    found = _matching(view.below(path), path, pattern.removeprefix("./"))
    return _names([file_name(view.shown(each)) for each in found], offset, MOST_RESULTS, "files")


def grep(
    view: View,
    pattern: str,
    path: str,
    glob: str = "",
    case_insensitive: bool = False,
    max_results: int = MOST_RESULTS,
) -> Result:
    search = _Search(view, line_pattern(pattern, ignore_case=case_insensitive))
    files = view.below(path)
    if glob:
        files = _matching(files, path, glob.removeprefix("./"), at_any_depth="/" not in glob)
    found = list(islice(search.through(files), max_results + 1))
    shown = fitting(line for _, line in found[:max_results])
    notes = [fence("\n".join(shown))] if shown else []
    if len(shown) < len(found):
        notes.append(f"These are the first {len(shown)} matches. Narrow the search for the rest.")
    else:
        notes.append(f"Matching lines: {len(shown)}. Files searched: {search.searched}.")
    notes += [f"{gap}: {count}." for gap, count in search.gaps.items()]
    return Result(["\n".join(notes)], {each for each, _ in found[: len(shown)]})


def described(name: str, entry: Entry) -> str:
    if entry.is_file:
        return f"{file_name(name)} ({entry.size} bytes)"
    return f"{file_name(name)} (link to {file_name(entry.ref)})"


def _names(lines: Sequence[str], offset: int, limit: int, noun: str) -> Result:
    if not lines:
        return Result([f"There are no {noun}."])
    if not (shown := fitting(lines[offset : offset + limit])):
        raise ToolError(f"There are only {len(lines)} {noun}. Give a smaller offset.")
    end = offset + len(shown)
    onward = f" Continue with offset={end}." if end < len(lines) else ""
    return Result(["\n".join([fence("\n".join(shown)), f"{end} of {len(lines)} {noun}.{onward}"])])


def _matching(files: Entries, top: str, pattern: str, *, at_any_depth: bool = False) -> Entries:
    matches, deadline = glob_matcher(pattern), monotonic() + SEARCH_SECONDS
    found = {}
    for path, entry in files.items():
        _check_time(deadline)
        by_name = at_any_depth or is_within(top, path)
        if matches(path.rpartition("/")[2] if by_name else relative(path, top)):
            found[path] = entry
    return found


def _check_time(deadline: float) -> None:
    if monotonic() > deadline:
        raise ToolError("The search took too long. Use a simpler pattern or a narrower path.")


class _Search:
    """Counts what it leaves out, so that no match is never mistaken for proof."""

    def __init__(self, view: View, pattern: Pattern) -> None:
        self.searched = 0
        self.gaps: Counter[str] = Counter()
        self._view = view
        self._pattern = pattern
        self._deadline = monotonic() + SEARCH_SECONDS

    def through(self, files: Entries) -> Iterator[tuple[str, str]]:
        """Each matching line, after the path of its file."""
        for batch in self._batches(files):
            contents = self._view.blobs(batch.values())
            for path, entry in batch.items():
                if (text := decoded(contents[entry.ref])) is None:
                    self.gaps["Binary files not searched"] += 1
                    continue
                self.searched += 1
                name = file_name(self._view.shown(path))
                for number, line in self._lines(text.replace("\r\n", "\n").encode()):
                    yield path, f"{name}:{number}|{line}"

    def _batches(self, files: Entries) -> list[dict[str, Entry]]:
        batches: list[dict[str, Entry]] = [{}]
        count = total = in_batch = 0
        for path, entry in files.items():
            if not entry.is_file:
                self.gaps["Links not followed"] += 1
            elif entry.size > FILE_BYTES:
                self.gaps["Files too large to search"] += 1
            elif count == _SEARCH_FILES or total + entry.size > _SEARCH_BYTES:
                self.gaps["Files past the limit of one search (narrow the path)"] += 1
            else:
                if len(batches[-1]) == _BATCH_FILES or in_batch + entry.size > FILE_BYTES:
                    batches.append({})
                    in_batch = 0
                batches[-1][path] = entry
                count, total, in_batch = count + 1, total + entry.size, in_batch + entry.size
        return batches

    def _lines(self, content: bytes) -> Iterator[tuple[int, str]]:
        number, blocks = 1, _BLOCK.findall(content)
        if not all(block.endswith(b"\n") for block in blocks[:-1]):
            self.gaps["Files with lines so long that they were searched in pieces"] += 1
        for whole in blocks:
            block, position = whole.removesuffix(b"\n"), 0
            while position <= len(block):
                _check_time(self._deadline)
                if not (match := self._pattern.search(block, position)):
                    break
                start = block.rfind(b"\n", 0, match.start()) + 1
                line = block[start:].partition(b"\n")[0]
                yield number + block.count(b"\n", 0, start), _around(line, match.start() - start)
                position = start + len(line) + 1
            number += whole.count(b"\n")


def _around(line: bytes, match: int) -> str:
    start = max(min(match - _SHOWN_BYTES // 4, len(line) - _SHOWN_BYTES), 0)
    end = start + _SHOWN_BYTES
    return "…" * (start > 0) + line[start:end].decode(errors="ignore") + "…" * (end < len(line))
