"""The names by which a breeding database knows the traits and the plots of an export."""

from geoleaf.breeding import lesion_values
from geoleaf.breeding.score_tables import ScoreTable
from geoleaf.core.columns import PLOT_ID
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice
from geoleaf.core.trait import Trait, find_trait, mapped_traits
from geoleaf.files import names, tables
from geoleaf.outputs import breeding_formats
from geoleaf.outputs.breeding_formats import Upload

_PLOT_NAME_NAMES = ("observationunit_name", "plot_name")
# A field book that was joined by place or by plot number keeps its own plot_id as plot_id_input.
_USUAL_UNITS = {
    "breedbase": _PLOT_NAME_NAMES,
    "fieldbook": ("plot_id_input", "unique_id", *names.DATABASE_ID_NAMES, *_PLOT_NAME_NAMES),
    "brapi": names.DATABASE_ID_NAMES + _PLOT_NAME_NAMES,
}


def trait_column(table: ScoreTable, trait: str) -> str:
    lesion_values.refuse_unmeasured(table, trait)
    return table.column(trait, "--trait")


def find_variables(
    table: ScoreTable, traits: list[Trait], pairs: list[str], format: str, progress: Listener
) -> dict[str, Trait]:
    """Find the trait behind each of the database's variables. Only Field Book can take our own names."""
    variables = {}
    usual = next((each.column for each in mapped_traits(traits, [table.cells])), "COLUMN")
    usual = "audpc" if "audpc" in table.cells else usual
    for pair in pairs or [""]:
        column, _, variable = (part.strip() for part in pair.partition("="))
        if not variable and format != "fieldbook" and ":" in column and column not in table.cells:
            column, variable = variable, column  # an ontology id alone names the variable
        column = column or usual
        if not (variable or format == "fieldbook"):
            raise GeoleafError(
                f"--format {format} needs the name that your database has for each trait, as in "
                f'--trait "{column}=name|CO_337:0000540". geoleaf does not choose, since a score from '
                "images is not the variable that a rater's score is."
            )
        if (variable or column) in variables:
            raise GeoleafError(f"--trait gives '{variable or column}' twice. Give each variable one column.")
        variables[variable or column] = find_trait(traits, trait_column(table, column))
    if format == "breedbase" and (bare := list(filter(breeding_formats.lacks_ontology_id, variables))):
        progress(Notice(f"Breedbase finds a trait by its ontology id, and {listing(bare)} ends in none."))
    return variables


def became_plot_id(table: ScoreTable, unit: str) -> bool:
    """Plot names that a field book was joined by are in `plot_id`. Bare numbers are not taken for names."""
    is_absent_name = tables.find_column([unit], _PLOT_NAME_NAMES) and not table.find(
        None, "", _PLOT_NAME_NAMES
    )
    return bool(is_absent_name) and not table.text(PLOT_ID).str.isdigit().all()


def find_unit_column(table: ScoreTable, chosen: str | None, format: str) -> str:
    """Return the column that the user chose, else the usual one for this format, else `plot_id`."""
    return table.find(chosen, "--unit", _USUAL_UNITS[format]) or PLOT_ID


def holds_database_ids(column: str, *, is_chosen: bool) -> bool:
    """Plot 101 sent as database id 101 would be filed under another plot, so that is never assumed."""
    is_named_so = tables.find_column([column], names.DATABASE_ID_NAMES) is not None
    return is_named_so or (is_chosen and "name" not in names.plain(column))


def report_names_in_brapi_file(upload: Upload, are_ids: bool, progress: Listener) -> None:
    named = [name for name in upload.values if not breeding_formats.lacks_ontology_id(name)]
    if named := named + [str(upload.units.name)] * (not are_ids):
        progress(
            Notice(
                f"The file gives {listing(named)} by name, and Breedbase takes only its own numbers. "
                "Give --to URL in place of -o: geoleaf then looks the numbers up, and uploads."
            )
        )
