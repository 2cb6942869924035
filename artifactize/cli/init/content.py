"""Pages, images, and code that `init` does not know how to test."""

import posixpath
from collections import Counter
from collections.abc import Collection, Iterator

from artifactize.cli.init.checks import images, pages
from artifactize.cli.init.subjects import IMAGES, PAGES, Check, Subject
from artifactize.cli.init.survey import Survey, is_ours
from runs.artifacts.paths import lineage, parent

_DOCS = frozenset({"doc", "docs", "documentation", "guide", "guides", "handbook", "manual"})
_OTHER_MANIFESTS = {
    "go.mod": (".go",),
    "Gemfile": (".rb",),
    "composer.json": (".php",),
    "mix.exs": (".ex",),
    "Package.swift": (".swift",),
    "pubspec.yaml": (".dart",),
    **dict.fromkeys(["pom.xml", "build.gradle", "build.gradle.kts"], (".java", ".kt", ".scala")),
}
_NATIVE_MANIFESTS = "CMakeLists.txt", "meson.build"
"""Within a package, these build its extension."""
_CODE = (
    *(".c", ".cc", ".cpp", ".cs", ".dart", ".ex", ".go", ".hs", ".java", ".js", ".kt", ".lua"),
    *(".php", ".py", ".rb", ".rs", ".scala", ".sh", ".sql", ".swift", ".tf", ".ts", ".zig"),
)
_SHARE_OF_IMAGES = 0.75
_PAGES = Check("links", "Its pages are whole, and their links to files lead somewhere", PAGES)
_IMAGES = Check("images", "Its images are whole, and of the format that their names say", IMAGES)


def other_code(survey: Survey, packages: Collection[str]) -> Iterator[Subject]:
    """Left out, it would be GREEN on the strength of its docs."""
    found = {
        folder
        for manifest, suffixes in _OTHER_MANIFESTS.items()
        for folder in survey.folders_with(manifest)
        if _has_code(survey, folder, packages, suffixes)
    }
    for folder in survey.folders_with(*_NATIVE_MANIFESTS):
        if not any(above in packages for above in lineage(folder)):
            found.add(folder)
    found = _outermost(set(filter(is_ours, found)))
    if not found and not packages and _has_code(survey, "", (), _CODE):
        found.add("")
    return (Subject("code", folder, "", None) for folder in sorted(found))


def content(survey: Survey, packages: Collection[str]) -> Iterator[Subject]:
    paths = [path for path in survey.paths if is_ours(parent(path))]
    written = [path for path in paths if path.lower().endswith(pages.SUFFIXES)]
    drawn = [path for path in paths if path.lower().endswith(images.SUFFIXES)]
    books = _outermost({f for path in written for f in _above(path) if _name(f) in _DOCS})
    if not packages and any(_above(path).isdisjoint(books) for path in written):
        books = {""}
    everything, pictured = (
        Counter(folder for path in each for folder in _above(path)) for each in (paths, drawn)
    )
    galleries = {f for f, count in pictured.items() if count >= _SHARE_OF_IMAGES * everything[f]}
    galleries = galleries.difference(packages, [""] if packages else [])
    for folder in sorted(books):
        yield Subject("docs", folder, "", _PAGES, each=_patterns(survey, folder, pages.SUFFIXES))
    for folder in sorted(_outermost(galleries | (books & pictured.keys()))):
        each = _patterns(survey, folder, images.SUFFIXES)
        yield Subject("images", folder, "", _IMAGES, each=each)


def _has_code(
    survey: Survey, folder: str, taken: Collection[str], suffixes: tuple[str, ...]
) -> bool:
    paths = (path for path in survey.below(folder, taken) if path.endswith(suffixes))
    return any(is_ours(parent(path)) and _DOCS.isdisjoint(path.split("/")) for path in paths)


def _above(path: str) -> set[str]:
    return set(lineage(parent(path)))


def _name(folder: str) -> str:
    return posixpath.basename(folder).lower()


def _outermost(folders: set[str]) -> set[str]:
    return {folder for folder in folders if not folder or folders.isdisjoint(_above(folder))}


def _patterns(survey: Survey, folder: str, suffixes: tuple[str, ...]) -> tuple[str, ...]:
    """Only for the kinds of file that are there: a pattern that matches none is refused."""
    found = {posixpath.splitext(path)[1] for path in survey.below(folder)}
    return tuple(sorted(f"*{suffix}" for suffix in found if suffix.lower() in suffixes))
