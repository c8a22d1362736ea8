"""What every result of a command can do: describe itself, show itself in a notebook, and be saved."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from geoleaf.core.concerns import Concern

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Stored:
    """Where a result's files are.

    Attributes:
        path: Their folder, or the file if there is only one to speak of.
        marker: The file that changes whenever the result is replaced, such as its record.
        stamp: That file's time and size when the result was made or read.
    """

    path: Path
    marker: Path
    stamp: tuple[int, int]


@dataclass(frozen=True, repr=False)
class Result:
    """The base of all that commands return. In a notebook, one shows a summary and its map or report.

    Attributes:
        stored: Where its files are, in `stored.path`. With no `output`, they last until Python ends.

    Example:
        >>> geoleaf.score("ortho.tif", plots="plots.gpkg").save("survey")
    """

    record_file: ClassVar[str] = ""
    """The JSON file that lists the files of a folder of this kind. Empty if the result is a single file."""

    inner_records: ClassVar[tuple[str, ...]] = ()
    """The record files of the results that lie in folders within its own, and are saved with it."""

    stored: Stored | None = field(default=None, kw_only=True, compare=False)

    def describe(self) -> str:
        """Return a summary in a sentence or two."""
        raise NotImplementedError

    def main_table(self) -> "pd.DataFrame | None":
        """Return the table that a notebook shows, if there is one."""
        return None

    @property
    def concerns(self) -> Sequence[Concern]:
        """The reasons to doubt its numbers, blocking ones first."""
        return getattr(getattr(self, "record", None), "concerns", [])

    @property
    def notices(self) -> Sequence[str]:
        """Passing remarks on how the input was read."""
        return getattr(getattr(self, "record", None), "notices", [])

    def save(self, folder: str | Path, *, overwrite: bool = False) -> Path:
        """Write the files that the command writes when it is given an `output`.

        Args:
            folder: Where to write them. A result that is one file also takes that file's name.
            overwrite: Replace geoleaf's earlier results there.

        Returns:
            The folder or the file that was written.

        Example:
            >>> run.save("survey")
        """
        from geoleaf.api.saving import save

        return save(self, Path(folder), overwrite=overwrite)

    def __repr__(self) -> str:
        codes = ", ".join(dict.fromkeys(concern.code for concern in self.concerns))
        doubts = f" Concerns: {codes}." if codes else ""
        return f"<{type(self).__name__}: {' '.join(self.describe().split())}{doubts}>"

    def _repr_html_(self) -> str:
        from geoleaf.api.display import as_html

        return as_html(self)
