"""Steers PostgreSQL's planner where it cannot know what a query will find."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, Executable


@contextmanager
def planned_without(connection: Connection, *methods: str) -> Iterator[None]:
    """Makes statements avoid these methods, named as in the `enable_` settings."""

    def set_all(value: str) -> None:
        # A method that cannot be avoided looks costly enough to compile, which takes longer.
        settings = [f"SET LOCAL enable_{method} TO {value}" for method in methods]
        connection.exec_driver_sql("; ".join([*settings, "SET LOCAL jit TO off"]))

    set_all("off")
    yield
    set_all("DEFAULT")


def add_up(connection: Connection, statement: Executable) -> Sequence[Any]:
    """Runs a statement that groups many rows, reading them page by page into a hash table.

    The planner cannot tell how many rows a tag or a theme chooses. It guesses few, and sorts them.
    """
    with planned_without(connection, "sort", "indexscan"):
        return connection.execute(statement).all()
