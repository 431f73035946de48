"""Where a database stands among this release's migrations."""

from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from config.errors import FamiliarError
from config.store.engines import Database

OWN_APPS = ("config", "cmdmemory", "knowledge", "nudges")


class Schema:
    def __init__(self, database: Database) -> None:
        self._executor = MigrationExecutor(database)
        self.loader: MigrationLoader = self._executor.loader
        self.applied = set(self.loader.applied_migrations)

    def is_behind(self) -> bool:
        return bool(self._executor.migration_plan(self.loader.graph.leaf_nodes()))

    def refuse_newer(self, name: str) -> None:
        known = set(self.loader.disk_migrations)
        if unknown := sorted(key for key in self.applied - known if key[0] in OWN_APPS):
            raise FamiliarError(
                f"{name} is from a newer release of Familiar (it has the migration {'.'.join(unknown[-1])}), "
                "and was left untouched. Upgrade Familiar."
            )

    def newest_applied(self) -> list[tuple[str, str]]:
        """The applied migrations that no other applied one follows."""
        nodes = self.loader.graph.node_map
        applied = self.applied & nodes.keys()
        return sorted(
            key for key in applied if not any(child.key in applied for child in nodes[key].children)
        )

    def migrate(self, targets: list[tuple[str, str]] | None = None) -> None:
        """Apply these migrations and all before them; by default, every one."""
        graph = self.loader.graph
        wanted = dict.fromkeys(
            key for last in targets or graph.leaf_nodes() for key in graph.forwards_plan(last)
        )
        plan = [(graph.nodes[key], False) for key in wanted if key not in self.applied]
        self._executor.migrate([], plan=plan)
