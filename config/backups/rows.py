"""Copies every row from one database to another, across engines."""

from itertools import islice

from django.core.management.color import no_style
from django.db import DatabaseError, transaction
from django.db.models import Model

from config.errors import FamiliarError
from config.store.engines import Database, one_moment
from config.store.schema import OWN_APPS, Schema

BATCH = 1000


def copy_rows(source: Database, target: Database) -> int:
    """Give the target the source's schema and rows in place of its own, all or nothing. Returns how many."""
    schema = Schema(source)
    Schema(target).migrate(schema.newest_applied())
    # The models as the source's migrations left them, which before an upgrade are not today's.
    state = schema.loader.project_state(schema.newest_applied())
    models = [model for model in state.apps.get_models(include_auto_created=True) if model._meta.managed]
    models = [model for model in models if not model._meta.proxy]
    # An app's other tables are indexes, which it builds again from its models.
    tables = {model._meta.db_table for model in models} | set(own_tables(target))
    with one_moment(source), transaction.atomic(using=target.alias), target.cursor() as cursor:
        if target.vendor == "postgresql":
            target.ops.execute_sql_flush(target.ops.sql_flush(no_style(), sorted(tables), allow_cascade=True))
        else:
            for model in models:
                cursor.execute(f"DELETE FROM {target.ops.quote_name(model._meta.db_table)}")
        copied = sum(_copy_table(model, source, target) for model in models)
        for statement in target.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)
    return copied


def own_tables(database: Database) -> list[str]:
    return [name for name in database.introspection.table_names() if name.partition("_")[0] in OWN_APPS]


def _copy_table(model: type[Model], source: Database, target: Database) -> int:
    """In SQL, since the ORM would stamp `auto_now` columns with today."""
    quote, table = target.ops.quote_name, model._meta.db_table
    fields = [field for field in model._meta.local_concrete_fields if not field.generated]
    insert = (
        f"INSERT INTO {quote(table)} ({', '.join(quote(str(field.column)) for field in fields)})"
        f" VALUES ({', '.join(['%s'] * len(fields))})"
    )
    every_row = model._base_manager.using(source.alias).order_by()
    rows = every_row.values_list(*(field.attname for field in fields)).iterator(BATCH)
    try:
        with target.cursor() as cursor:
            while batch := list(islice(rows, BATCH)):
                values = [
                    [field.get_db_prep_save(value, target) for field, value in zip(fields, row, strict=True)]
                    for row in batch
                ]
                cursor.executemany(insert, values)
    except DatabaseError as error:
        raise FamiliarError(f"Cannot copy the table {table}: {str(error).splitlines()[0]}.") from error
    count = model._base_manager.using(target.alias).count()
    if count != every_row.count():
        raise FamiliarError(f"The copy of the table {table} is incomplete.")
    return count
