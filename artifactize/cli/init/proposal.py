"""From what was found to the files that declare it, around whatever is declared already."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator
from importlib.resources import files
from itertools import count
from typing import NamedTuple

from artifactize.cli.init import cargo, content, node, python, rendering
from artifactize.cli.init.subjects import Check, Setup, Subject
from artifactize.cli.init.survey import Survey, is_ours
from runs.artifacts.declarations import read_declaration
from runs.artifacts.discovery import INDEX, SUFFIX
from runs.artifacts.model import FILE_REFERENCE
from runs.artifacts.paths import lineage, parent
from runs.artifacts.settings import SETTINGS_FILE, Settings
from runs.trees.tree import join

CHECKS = ".artifactize-checks"
_CI = {".github/workflows/": "/.github/workflows/", ".gitlab-ci.yml": "/.gitlab-ci.yml"}
_LONGEST_NAME = 56
_MOST_NAMED = 8


class Declared(NamedTuple):
    """A proposed Artifact."""

    name: str
    path: str
    evals: list[str]
    needs: list[str]


class Step(NamedTuple):
    """Something to do by hand."""

    text: str
    required: bool = False
    """`verify` is refused, or misses something, until it is done."""
    snippet: str = ""


class Proposal:
    def __init__(
        self, survey: Survey, settings: Settings | None, project: str, *, signoffs: bool = False
    ) -> None:
        """`settings` are those of the project's artifactize.toml, if it has one."""
        self.files: dict[str, str] = {}
        self.kept: list[str] = []
        self.artifacts: list[Declared] = []
        self.steps: list[Step] = []
        self._survey, self._settings, self._signoffs = survey, settings, signoffs
        self._setups: dict[Setup, str] = {}
        self._protect: list[str] = []
        self._subjects = _subjects(survey)
        declared = {
            path: read_declaration(survey.text(path).encode()).name
            for path in survey.paths
            if path.endswith(SUFFIX)
        }
        self._names = self._name_folders(declared, project)
        for folder, subjects in self._subjects.items():
            if (path := join(folder, INDEX)) in declared:
                self.kept.append(path)
            else:
                self.files[path] = self._declare(folder, subjects)
        if self.artifacts:
            self._settle(project)
            self.steps += [*self._passed_over(), *self._unchecked(declared)]

    def _name_folders(self, declared: dict[str, str | None], project: str) -> dict[str, str]:
        taken = {FILE_REFERENCE, *filter(None, declared.values())}
        names = {}
        for folder in [*self._subjects, CHECKS]:
            own = next((each.name for each in self._subjects.get(folder, ()) if each.name), "")
            wanted = "checks" if folder == CHECKS else own or posixpath.basename(folder) or project
            names[folder] = declared.get(join(folder, INDEX)) or _free_name(taken, wanted, folder)
            taken.add(names[folder])
        return names

    def _declare(self, folder: str, subjects: list[Subject]) -> str:
        name = self._names[folder]
        tables = [rendering.table("", {"name": name})]
        evals, all_needs = [], set()
        checked = [(each, each.check) for each in subjects if each.check]
        for subject, check in checked:
            is_shared = sum(other.name == check.name for _, other in checked) > 1
            evals.append(f"{subject.kind}-{check.name}" if is_shared else check.name)
            needs = sorted(self._names[each] for each in subject.needs if each in self._subjects)
            all_needs.update(needs)
            setup = self._setup_name(check.setup) if check.setup else ""
            self._add_script(check)
            self._protect += subject.protect
            here = check._replace(cwd=None) if check.cwd == folder else check
            tables.append(
                rendering.check_tables(evals[-1], here, self._names[CHECKS], setup, needs)
            )
        if signoff := self._signoff(folder, subjects):
            evals.append("review")
            tables.append(signoff)
        self.artifacts.append(Declared(name, folder or ".", evals, sorted(all_needs)))
        return rendering.document(tables)

    def _signoff(self, folder: str, subjects: list[Subject]) -> str:
        name, path = self._names[folder], join(folder, INDEX)
        if untested := [each.kind for each in subjects if not each.check]:
            what = "" if untested == ["code"] else f"{' or '.join(untested)} "
            text = (
                f"Found no {what}tests to run for {name}, so a person must sign it off. "
                f"If a command can check it, put that in {path} instead."
            )
            self.steps.append(Step(text))
            instruction = f"No test checks {{{name}}}. Review what changed."
            comment = 'No tests were found. Once there are some, make this a "runtime" eval.'
            return rendering.signoff_table("A person has reviewed it", instruction, (), comment)
        if self._signoffs and (each := [pattern for one in subjects for pattern in one.each]):
            instruction = "Is {file} correct, clear and fit to publish?"
            return rendering.signoff_table("A person has looked at it", instruction, each)
        return ""

    def _add_script(self, check: Check) -> None:
        if not self._survey.has(CHECKS, check.script):
            script = files(__package__) / "checks" / check.script
            self.files[join(CHECKS, check.script)] = script.read_text(encoding="utf-8")
        if not self._survey.has(CHECKS, INDEX):
            comment = "The scripts that the Evals run. They are criteria, so `protect` lists them."
            values = {"name": self._names[CHECKS], "basis": True}
            self.files[join(CHECKS, INDEX)] = rendering.table("", values, comment)
        self._protect.append(f"/{CHECKS}/")

    def _setup_name(self, setup: Setup) -> str:
        if setup not in self._setups:
            present = self._settings.setup if self._settings else {}
            # One of that name in that folder is this one, perhaps edited since.
            taken = {name for name, each in present.items() if each.cwd != setup.folder}
            wanted = f"{setup.kind}-{posixpath.basename(setup.folder)}"
            place = f"{setup.kind}-{setup.folder}"
            self._setups[setup] = _free_name({*taken, *self._setups.values()}, wanted, place)
            self.steps += map(Step, setup.advice)
        return self._setups[setup]

    def _settle(self, project: str) -> None:
        in_use = [
            p for start, p in _CI.items() if any(f.startswith(start) for f in self._survey.paths)
        ]
        # Where there is no workflow yet, adding one is the next step.
        protect = list(dict.fromkeys([*self._protect, *(in_use or _CI.values())]))
        present = self._settings or Settings()
        setups = [
            rendering.setup_table(name, setup)
            for setup, name in self._setups.items()
            if name not in present.setup
        ]
        if self._settings is None:
            comment = 'With "protect criteria" on, a maintainer approves any change to these.'
            tables = [rendering.table("", {"project": project})]
            tables += [rendering.table("", {"protect": protect}, comment)]
            self.files[SETTINGS_FILE] = rendering.document([*tables, *setups])
            return
        self.kept.append(SETTINGS_FILE)
        if setups:
            text = f"Add this to the end of {SETTINGS_FILE}:"
            self.steps.append(Step(text, required=True, snippet=rendering.document(setups)))
        if not set(protect) <= set(present.protect):
            merged = {"protect": list(dict.fromkeys([*present.protect, *protect]))}
            text = f"Set this in {SETTINGS_FILE}, above its first table:"
            self.steps.append(Step(text, snippet=rendering.table("", merged)))

    def _passed_over(self) -> Iterator[Step]:
        folders = self._survey.folders_with(*python.MANIFESTS, node.MANIFEST, cargo.MANIFEST)
        if others := [each for each in folders if not is_ours(each) and each not in self._subjects]:
            yield Step(
                f"Took {_some(others)} for fixtures, examples or others' code. "
                "Declare any that is a package of yours."
            )

    def _unchecked(self, declared: Collection[str]) -> Iterator[Step]:
        folders = {*self._subjects, *(parent(p) for p in declared if p.endswith(f"/{INDEX}"))}
        if "" in folders or INDEX in declared:
            return
        above = {each for folder in folders for each in lineage(folder)}
        loose = {
            [each for each in lineage(path) if each not in above][-1]
            for path in self._survey.paths
            if folders.isdisjoint(lineage(path)) and not {path, path + SUFFIX} & {*declared}
        }
        if shown := sorted(path for path in loose if path[0] != "." and path != SETTINGS_FILE):
            yield Step(
                f"No Artifact holds {_some(shown)}. Such a file counts only where a command reads "
                "it, so declare any that needs a check of its own."
            )


def _some(paths: list[str]) -> str:
    more = f" and {len(paths) - _MOST_NAMED:,} more" if len(paths) > _MOST_NAMED else ""
    return ", ".join(paths[:_MOST_NAMED]) + more


def _subjects(survey: Survey) -> dict[str, list[Subject]]:
    """By folder."""
    packages = [*python.projects(survey), *node.packages(survey), *cargo.crates(survey)]
    packages += content.other_code(survey, {each.folder for each in packages})
    by_folder = defaultdict(list)
    for each in [*packages, *content.content(survey, {each.folder for each in packages})]:
        by_folder[each.folder].append(each)
    return dict(sorted(by_folder.items()))


def _free_name(taken: Collection[str], wanted: str, place: str) -> str:
    first = _slug(wanted) or "project"
    if names := [name for name in (first, _slug(place)) if name and name not in taken]:
        return names[0]
    return next(name for number in count(2) if (name := f"{first}-{number}") not in taken)


def _slug(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub(r"[^\w-]+", "-", plain).strip("-_")[:_LONGEST_NAME]
