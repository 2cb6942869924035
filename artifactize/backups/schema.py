"""Tables as a set of migrations leaves them, so that no list of models can fall out of date."""

from collections.abc import Collection
from functools import cached_property

from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.migrations.state import ProjectState, StateApps
from django.db.models import Model

from artifactize.backups.archive import TooNew

Migration = tuple[str, str]
OF_THE_HOSTS = ("runs_worker", "runs_allotment", "hosts_installation")
"""Tables that describe the running processes and their storage. A restored one makes its own."""


class Schema:
    def __init__(self, migrations: Collection[Migration], of: str) -> None:
        self.migrations = sorted(migrations)
        self._graph = MigrationLoader(None).graph
        if not self._graph.nodes.keys() >= set(migrations):
            raise TooNew(of)

    @classmethod
    def applied(cls) -> "Schema":
        return cls(MigrationRecorder(connection).applied_migrations().keys(), "The database")

    @property
    def is_current(self) -> bool:
        return len(self.migrations) == len(self._graph.nodes)

    @cached_property
    def apps(self) -> StateApps:
        state: ProjectState = self._graph.make_state(self.migrations)
        return state.apps

    @cached_property
    def tables(self) -> dict[str, type[Model]]:
        models = self.apps.get_models(include_auto_created=True)
        stored = [each for each in models if each._meta.managed and not each._meta.proxy]
        return {each._meta.db_table: each for each in stored}

    def create(self) -> None:
        """Unlike `migrate`, this adds no content types or permissions: those have their ids."""
        executor = MigrationExecutor(connection)
        nodes, wanted = executor.loader.graph.node_map, set(self.migrations)
        # A target that is applied already would be taken as one to go back to.
        wanted -= executor.loader.applied_migrations.keys()
        last = [each for each in sorted(wanted) if wanted.isdisjoint(nodes[each].children)]
        executor.migrate(last)

    def drop(self) -> None:
        with connection.schema_editor() as editor:
            for table in [*self.tables, MigrationRecorder.Migration._meta.db_table]:
                editor.execute(editor.sql_delete_table % {"table": editor.quote_name(table)})
