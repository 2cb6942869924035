"""Places each declaration in the tree: its kind, its parts, and the files that are its own."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping

from runs.artifacts.components import components, reachable
from runs.artifacts.coverage import Coverage
from runs.artifacts.declarations import Declaration
from runs.artifacts.discovery import INDEX, SUFFIX
from runs.artifacts.documents import Site
from runs.artifacts.expectations import Expectation, Need
from runs.artifacts.model import (
    FILE_REFERENCE,
    Artifact,
    ArtifactKind,
    FilesFingerprint,
    ScriptFingerprint,
)
from runs.artifacts.paths import is_within, lineage, parent
from runs.artifacts.problems import MOST_SUGGESTIONS, Problem, quote, suggest
from runs.trees.tree import join


class Composition:
    """`artifacts` lists parts before their wholes."""

    def __init__(self, declarations: Mapping[str, Declaration]) -> None:
        self.problems: list[Problem] = []
        self.expectations: list[Expectation] = []
        self.artifacts: dict[str, Artifact] = {}
        self.placed: list[tuple[Artifact, Site]] = []
        """Every declaration, even one that has no usable name."""
        self._declarations = declarations
        self._declaration_paths = list(declarations)
        self._suggestions = 0
        for file, declaration in declarations.items():
            self._add(_artifact(file, declaration), declaration)
        self._owners = {
            artifact.path: artifact
            for artifact in self.artifacts.values()
            if artifact.kind in ("folder", "file")
        }
        self._nested = self._nest()
        self._compose()

    def site(self, artifact: Artifact) -> Site:
        return Site(artifact.declared_in, self._declarations[artifact.declared_in].document)

    def named(self, name: str, site: Site) -> Artifact | None:
        """The Artifact called `name`. If there is none, `site` has a Problem."""
        if name not in self.artifacts:
            self._suggestions += 1
            hint = suggest(name, self.artifacts) if self._suggestions <= MOST_SUGGESTIONS else ""
            self.problems.append(site.problem(f"No Artifact is named {quote(name)}.{hint}"))
        return self.artifacts.get(name)

    def owner(self, path: str) -> Artifact | None:
        """The innermost folder or file Artifact that holds `path`."""
        return next((self._owners[each] for each in lineage(path) if each in self._owners), None)

    def coverage(self, artifact: Artifact) -> Coverage:
        """What its fingerprint covers; for a script or `false`, its own files."""
        chosen = artifact.fingerprint
        if not isinstance(chosen, FilesFingerprint):
            chosen = FilesFingerprint()
        listed = {
            path
            for file in chosen.files or (".",)
            for path in (extent(artifact) if file == "." else [join(artifact.folder, file)])
        }
        excluded = {artifact.declared_in, *self._declarations.keys() & {SUFFIX}}
        for part in self._nested.get(artifact.name, ()):
            excluded.update(extent(part), [part.declared_in])
        excluded.update(self._declarations_below(listed - {artifact.path}))
        return Coverage(artifact.folder, frozenset(listed), frozenset(excluded), chosen.ignore)

    def loose_coverage(self, path: str) -> Coverage:
        return Coverage(parent(path), frozenset([path]), self._declarations_below([path]))

    def check_family(self, target: Artifact, inputs: Iterable[str], site: Site) -> None:
        """Whether an Eval with these inputs can judge its target one file at a time."""
        faults = [
            f"{{{name}}} holds all of {target.name}, so every file's Key would cover every other "
            "file. Name a narrower Artifact."
            for name in inputs
            if target.name in reachable([name], lambda whole: self.artifacts[whole].parts)
        ]
        if target.kind not in ("folder", "aspect"):
            faults.append(f"Only a folder or an aspect has files to pick, not a {target.kind}.")
        if FILE_REFERENCE in self.artifacts:
            faults.append("Here {file} is the file that is judged. Rename the Artifact file.")
        self.problems += map(site.problem, faults)

    def is_well_formed(self, artifact: Artifact) -> bool:
        """Whether every value in its declaration has the type that it should."""
        return not self._declarations[artifact.declared_in].document.faults

    def is_declaration(self, path: str) -> bool:
        return path in self._declarations

    def _declarations_below(self, folders: Iterable[str]) -> frozenset[str]:
        paths = self._declaration_paths
        below: set[str] = set()
        for folder in folders:
            # "0" is the character after "/".
            start, stop = bisect_left(paths, folder + "/"), bisect_left(paths, folder + "0")
            below.update(paths[start:stop] if folder else paths)
        return frozenset(below)

    def _add(self, artifact: Artifact, declaration: Declaration) -> None:
        site = self.site(artifact)
        self.placed.append((artifact, site))
        self.problems += declaration.document.problems(site.file)
        if first := self.artifacts.get(artifact.name):
            message = f"{first.declared_in} already has the name {quote(artifact.name)}."
            self.problems.append(site.at("name").problem(message))
        elif artifact.name:
            self.artifacts[artifact.name] = artifact
        if declaration.document.data is not None and not declaration.has("path"):
            self._check_kind(artifact, declaration, site)
            self._check_fingerprint(artifact, site.at("fingerprint"))

    def _check_kind(self, artifact: Artifact, declaration: Declaration, site: Site) -> None:
        if artifact.kind == "file":
            self.expectations.append(Expectation(artifact.path, Need.TARGET, site))
        elif artifact.kind == "aspect":
            label = site.file.removesuffix(SUFFIX)
            self.expectations.append(Expectation(label, Need.NO_FILE, site.at("select")))
            self._expect(artifact, artifact.select, site.at("select"))
        elif declaration.has("select"):
            message = "Only an aspect has select. Declare one in a file of its own, LABEL.artf."
            self.problems.append(site.at("select").problem(message))
        if artifact.kind == "graph":
            for key in filter(declaration.has, ("fingerprint", "parts")):
                message = "The root .artf stands for the graph itself. Remove this key."
                self.problems.append(site.at(key).problem(message))

    def _check_fingerprint(self, artifact: Artifact, site: Site) -> None:
        match artifact.fingerprint:
            case ScriptFingerprint(files=files):
                self._expect(artifact, files, site.at("script", "files"))
            case FilesFingerprint(files=files) if files:
                self._expect(artifact, files, site.at("files"))
                for index, file in enumerate(files):
                    if file != "." and not holds(artifact, join(artifact.folder, file)):
                        message = f"{quote(file)} is not within this {artifact.kind} Artifact."
                        self.problems.append(site.at("files", index).problem(message))

    def _expect(self, artifact: Artifact, paths: Iterable[str], site: Site) -> None:
        self.expectations += [
            Expectation(join(artifact.folder, path), Need.ANYTHING, site.at(index))
            for index, path in enumerate(paths)
            if path != "."
        ]

    def _nest(self) -> dict[str, list[Artifact]]:
        nested = defaultdict(list)
        for artifact in self.artifacts.values():
            if artifact.kind == "folder" and artifact.path:
                whole = self.owner(parent(artifact.path))
            elif artifact.kind in ("file", "aspect"):
                whole = self.owner(artifact.folder)
            else:
                continue
            if whole:
                nested[whole.name].append(artifact)
        return dict(nested)

    def _compose(self) -> None:
        parts = {
            name: {part.name for part in self._nested.get(name, ())} for name in self.artifacts
        }
        for artifact, site in self.placed:
            for index, part in enumerate(artifact.parts):
                if self.named(part, site.at("parts", index)) and artifact.name:
                    parts[artifact.name].add(part)
        ordered = {}
        for cycle in components(parts):
            if len(cycle) > 1 or cycle[0] in parts[cycle[0]]:
                self._report_cycle(cycle)
            for name in cycle:
                ordered[name] = self.artifacts[name]._replace(parts=tuple(sorted(parts[name])))
        self.artifacts = ordered

    def _report_cycle(self, cycle: list[str]) -> None:
        members = set(cycle)
        names = ", ".join(sorted(cycle)[:10])
        for name in cycle:
            if members.intersection(self.artifacts[name].parts):
                site = self.site(self.artifacts[name]).at("parts")
                self.problems.append(site.problem(f"An Artifact cannot be its own part: {names}."))


def holds(artifact: Artifact, path: str) -> bool:
    """Whether `path` is in the Artifact or in one nested within it."""
    return any(is_within(path, each) for each in extent(artifact))


def extent(artifact: Artifact) -> list[str]:
    if artifact.kind == "aspect":
        return [join(artifact.folder, path) for path in artifact.select]
    return [artifact.path]


def _artifact(file: str, declaration: Declaration) -> Artifact:
    folder, _, file_name = file.rpartition("/")
    kind: ArtifactKind
    if file_name == INDEX:
        kind = "folder"
    elif file == SUFFIX:
        kind = "graph"
    else:
        kind = "aspect" if declaration.has("select") else "file"
    return Artifact(
        name=declaration.name or "",
        kind=kind,
        path=file.removesuffix(SUFFIX) if kind == "file" else folder,
        folder=folder,
        declared_in=file,
        tags=declaration.tags,
        basis=declaration.basis,
        parts=declaration.parts,
        evals=tuple(each.id for each in declaration.evals),
        views=declaration.views,
        select=declaration.select,
        fingerprint=declaration.fingerprint,
    )
