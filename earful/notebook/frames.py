"""A pandas, Polars or Arrow frame as a table, and results as frames of the same library."""

from collections.abc import Iterable, Mapping, Sequence
from importlib.util import find_spec
from typing import Any

import narwhals.stable.v2 as nw

from earful.errors import EarfulError
from earful.ingest.files.table import Table, flatten, named_rows

_TYPES = {int: nw.Int64(), float: nw.Float64(), str: nw.String(), bool: nw.Boolean()}


def _present(value: Any) -> Any:
    """None for each way in which these libraries spell a missing value."""
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    return None if isinstance(value, float) and value != value else value


class InputData:
    """What the user passed: a frame, a series, or any other sequence of texts."""

    def __init__(self, data: Any) -> None:
        found = nw.from_native(data, allow_series=True, pass_through=True)
        self._backend: Any = next(filter(find_spec, ("pandas", "polars", "pyarrow")))
        self._index = None
        if isinstance(found, nw.LazyFrame):
            found = found.collect()
        if isinstance(found, nw.DataFrame | nw.Series):
            self._backend, self._index = found.implementation, nw.maybe_get_index(found)
        if isinstance(found, nw.DataFrame):
            columns = {str(name): found.get_column(name).to_list() for name in found.columns}
        elif isinstance(data, Iterable) and not isinstance(data, str | bytes | Mapping):
            columns = {"text": found.to_list() if isinstance(found, nw.Series) else list(data)}
        else:
            kind = type(data).__name__
            raise EarfulError(f"explore takes a DataFrame or a list of texts, not a {kind}.")
        self._columns = {name: list(map(_present, cells)) for name, cells in columns.items()}
        if any(isinstance(cell, dict | list | tuple) for cell in self._columns.get("text", ())):
            raise EarfulError("Each text must be a string. Make a DataFrame of other things first.")

    def table(self) -> Table:
        """Its rows are numbered by their position, from 0."""
        rows = [
            flatten(dict(zip(self._columns, cells, strict=True)))
            for cells in zip(*self._columns.values(), strict=True)
        ]
        names = list(dict.fromkeys(name for row in rows for name in row) or self._columns)
        cells = [
            ["" if (cell := row.get(name)) is None else cell for name in names] for row in rows
        ]
        return Table("a frame", names, lambda: named_rows(names, enumerate(cells)))

    def frame(self, columns: Mapping[str, type], rows: Sequence[Sequence[Any]]) -> Any:
        """With a column `row`, a pandas frame also gets the user's index at those rows."""
        values = {name: [row[at] for row in rows] for at, name in enumerate(columns)}
        schema: dict[str, Any] = {name: _TYPES[kind] for name, kind in columns.items()}
        if nw.Implementation.from_backend(self._backend).is_pandas():
            # Told that it is a string, pandas before version 3 turns a missing theme into "None".
            schema |= {name: None for name in values if None in values[name]}
        frame = nw.from_dict(values, schema, backend=self._backend).to_native()
        if self._index is not None and "row" in values:
            frame.index = self._index.take(values["row"])
        return frame
