"""Keeping a command's results from replacing what it reads."""

from collections.abc import Iterable
from pathlib import Path

from geoleaf.core.errors import GeoleafError
from geoleaf.files.atomic import written_files


def refuse_to_replace_inputs(inputs: Iterable[Path], output: Path, record: str) -> None:
    """Stop if writing `output` would remove an input, such as a list of plots filled in where it lay."""
    replaced = {(output / name).resolve() for name in written_files(output, record)}
    for path in inputs:
        if path.resolve() in replaced or path.resolve() == output.resolve():
            raise GeoleafError(
                f"{path} is read by this command, and results in {output} would replace it. "
                "Choose another folder for -o."
            )
