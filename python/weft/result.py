"""The rows of a query, and the ways in which other libraries take them."""

import importlib
import operator
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import _db


class Row(tuple[Any, ...]):
    """A tuple whose cells also go by their column's name: `row.dur`, or `row["count(*)"]`."""

    __slots__ = ()
    _places: dict[str, int] = {}

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(self._places[key] if isinstance(key, str) else key)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"the result has no column {name!r}")

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (tuple(self),)

    def _asdict(self) -> dict[str, Any]:
        return {name: self[place] for name, place in self._places.items()}


def _row_type(columns: list[str]) -> type[Row]:
    """Properties win over the methods of a tuple, so a column may be called `count` or `index`."""
    places = {name: columns.index(name) for name in columns}
    members: dict[str, object] = {"__slots__": (), "_places": places}
    members.update((name, property(operator.itemgetter(at))) for name, at in places.items() if not name.startswith("_"))
    return type("Row", (Row,), members)


class Result:
    """All rows of a query. It outlives its trace, and can be read any number of times."""

    def __init__(self, rows: "_db.Rows") -> None:
        self._rows = rows
        self.columns: list[str] = rows.names()
        self._row_type = _row_type(self.columns)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: int) -> Row:
        return self._row_type(self._rows[index])

    def __iter__(self) -> Iterator[Row]:
        return map(self._row_type, self._tuples())

    def __repr__(self) -> str:
        return f"<weft.Result: {len(self)} rows of {', '.join(self.columns)}>"

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Arrow's PyCapsule interface. The types are always the result's own."""
        return self._rows.stream()

    def to_arrow(self) -> Any:
        """A pyarrow.Table."""
        return importlib.import_module("pyarrow").table(self)

    def to_polars(self) -> Any:
        """A polars.DataFrame."""
        return importlib.import_module("polars").DataFrame(self)

    def to_pandas(self) -> Any:
        """A pandas.DataFrame. Integers with NULLs among them are Int64, since a float would round timestamps."""
        pandas = importlib.import_module("pandas")
        try:
            table = self.to_arrow()
        except ImportError:
            columns = [_series_of_objects(pandas, [row[i] for row in self._tuples()]) for i in range(len(self.columns))]
        else:
            exact = {importlib.import_module("pyarrow").int64(): pandas.Int64Dtype()}
            columns = [column.to_pandas(types_mapper=exact.get if column.null_count else None) for column in table]
        frame = pandas.DataFrame(dict(enumerate(columns)), copy=False)
        frame.columns = self.columns
        return frame

    def _tuples(self) -> Iterator[tuple[Any, ...]]:
        return map(self._rows.__getitem__, range(len(self)))


def _series_of_objects(pandas: Any, cells: list[Any]) -> Any:
    return pandas.Series(cells, dtype="Int64" if set(map(type, cells)) == {int, type(None)} else None)
