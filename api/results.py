"""Results as a notebook wants them: as records for pandas, as text, and as HTML."""

from ..analysis.results import Record, Results


class Report(Results):
    """What `report` returns. Printing it gives what `audit report` prints."""

    def records(self, table: str = "measures") -> list[Record]:
        """One table, unrounded, as `pandas.DataFrame` takes it. `table_names` lists them."""
        from .publishing import table_records

        return table_records(self, table)

    def __str__(self) -> str:
        from ..report.terminal import render

        return render(self)

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        from ..report.notebook import render

        return render(self)
