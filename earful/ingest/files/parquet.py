"""Parquet files, read a batch at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from earful.errors import EarfulError
from earful.ingest.files.table import Row, Rows, Table, columns_of, flatten, sample_rows

BATCH_ROWS = 2000
BUFFER_BYTES = 1 << 20


def read_parquet(path: Path) -> Table:
    def rows() -> Rows:
        return enumerate(map(flatten, _objects(path)), 1)

    return Table("Parquet", columns_of(sample_rows(rows())), rows, open_ended=True)


def _objects(path: Path) -> Iterator[Row]:
    import pyarrow
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path, buffer_size=BUFFER_BYTES, pre_buffer=False) as file:
            for batch in file.iter_batches(BATCH_ROWS, use_threads=False):
                columns = zip(*map(_values, batch.columns), strict=True)
                names = batch.schema.names
                yield from (dict(zip(names, cells, strict=True)) for cells in columns)
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise EarfulError(f"it cannot be read as Parquet: {' '.join(str(error).split())}") from None


def _values(column: Any) -> list[Any]:
    import pyarrow

    if pyarrow.types.is_timestamp(column.type):  # Python has no nanoseconds
        column = column.cast(pyarrow.timestamp("us", column.type.tz), safe=False)
    values: list[Any] = column.to_pylist()
    if pyarrow.types.is_binary(column.type):  # some writers do not mark their strings
        return [value if value is None else value.decode(errors="replace") for value in values]
    if pyarrow.types.is_floating(column.type):
        return [value if value == value else None for value in values]
    return values
