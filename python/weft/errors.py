"""What Weft raises."""


class Error(Exception):
    """A trace could not be read, or a command failed. `file` and `offset` give the place, where there is one."""

    def __init__(self, cause: str, file: str | None = None, offset: int | None = None) -> None:
        super().__init__(cause, file, offset)
        self.cause, self.file, self.offset = cause, file, offset

    def __str__(self) -> str:
        place = "" if self.offset is None else f"byte {self.offset}: "
        return f"{self.file}: {place}{self.cause}" if self.file else self.cause


class SqlError(Error):
    """A statement is wrong, or failed. `offset` indexes `sql`, and `line` and `column` count from 1."""

    def __init__(self, cause: str, sql: str, offset: int) -> None:
        super().__init__(cause, None, offset)
        self.args = (cause, sql, offset)
        self.sql = sql
        self.line = sql.count("\n", 0, offset) + 1
        self.column = offset - sql.rfind("\n", 0, offset)

    def __str__(self) -> str:
        excerpt = self.sql[self.offset :].partition("\n")[0][:40]
        return f"{self.cause} (line {self.line}, column {self.column}, at `{excerpt}`)"
