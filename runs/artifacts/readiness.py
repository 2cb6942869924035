"""A setup on one Snapshot: its inputs, its toolchain commands, and what those add to Keys."""

from collections.abc import Iterator, Mapping

from runs.artifacts.commands import Command, Setup
from runs.artifacts.declarations import SCRIPT_TIMEOUT_MS
from runs.artifacts.folders import Folder
from runs.artifacts.gathering import exactly, gather, unmatched
from runs.artifacts.graph import Graph
from runs.artifacts.keys import digest
from runs.artifacts.model import Input, SetupDeclaration, setup_name
from runs.artifacts.problems import Problem, quote


class Readiness:
    def __init__(self, declared: SetupDeclaration, graph: Graph, root: Folder) -> None:
        self._declared = declared
        self._graph = graph
        self._root = root
        self.coverage = exactly(gather(root, declared.inputs, graph.links))
        self._files = self.coverage.prune(root).digest
        # Some programs, such as java, print their version to stderr.
        self.scripts = {
            f"{declared.id}: {line}": self._command(f"exec 2>&1\n{line}")
            for line in declared.toolchain
        }

    def fingerprint(self, printed: Mapping[str, str]) -> str:
        return digest([self._declared.criteria, self._files, self._versions(printed)])

    def cover(self, printed: Mapping[str, str]) -> dict[str, Input]:
        name = self._declared.name
        cover = {setup_name(name): Input("setup", "", self._files, self._files)}
        if versions := self._versions(printed):
            cover[f"toolchain:{name}"] = Input("toolchain", "", ", ".join(versions), None)
        return cover

    def setup(self, printed: Mapping[str, str]) -> Setup:
        name, commands, cwd, _, path, _, secrets, timeout_ms, _ = self._declared
        lines = tuple(map(_shell, commands))
        toolchain = tuple((script, each, printed[script]) for script, each in self.scripts.items())
        made_from = self.fingerprint(printed)
        return Setup(name, lines, cwd, path, secrets, timeout_ms, made_from, toolchain)

    def problems(self) -> Iterator[Problem]:
        site = self._graph.settings_site.at("setup", self._declared.name)
        yield from self._graph.command_problems(self._command(""), site, self._root)
        # With a misspelt input, an old installation and old verdicts would outlive every edit.
        for index, pattern in unmatched(self._root, self._declared.inputs, self._graph.links):
            message = f"No file matches {quote(pattern)}. A pattern starts at the project's root."
            yield site.at("inputs", index).problem(message, pattern.lstrip("/"))

    def _versions(self, printed: Mapping[str, str]) -> list[str]:
        return [printed[name] for name in self.scripts]

    def _command(self, line: str) -> Command:
        argv = tuple((word, None) for word in _shell(line))
        return Command(
            argv, self._declared.cwd, (), SCRIPT_TIMEOUT_MS, runs_on=self._declared.runs_on or None
        )


def _shell(line: str) -> tuple[str, ...]:
    return "sh", "-ec", line
