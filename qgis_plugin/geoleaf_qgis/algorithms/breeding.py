"""`calibrate`, `season`, `genotypes` and `export`."""

from ..layers import files
from . import shared
from .base import Command
from .layer_options import Results, SeveralResults, Table
from .options import Choice, File, Lines, Option, Switch

_GROUP = "3. Analysis"
_BY_LAYER = "Give its plots layer, or its folder."


def _design(name: str, label: str) -> Option:
    return Option(name, label, f"--{name.lower()}", "Usual names are found unaided.", advanced=True)


CALIBRATE = Command(
    "calibrate",
    "Calibrate to visual ratings",
    _GROUP,
    "Fits scores to your own rating scale from some rated plots, and gives every plot a score with a 90% "
    "interval. About 30 ratings, from the healthiest plot to the worst, are a good start.\n"
    "Give ratings to make a fit, or an earlier calibration to apply it. The output is the whole run again.",
    (
        Results("RUN", "Run", help=_BY_LAYER, required=True),
        Table("RATINGS", "Ratings", help="A table with a plot id column."),
        Lines("TRAIT", "Column of ratings", "--trait", "If each rater has a column, one on each line."),
        shared.SCALE,
        File("APPLY", "Or an earlier calibration", "--apply", kinds="Calibrations (*.json)"),
        shared.TYPED_PLOT_ID,
        _design("RATER", "Column that names the rater"),
        shared.WHERE,
        Switch(
            "IGNORE_DATES", "Use ratings made over a week from the images", "--ignore-dates", advanced=True
        ),
    ),
    "Calibrated run folder",
    lasting_name="calibrated",
    record=files.RUN,
    files=("table", "calibration", "map", "report"),
)

SEASON = Command(
    "season",
    "Follow disease over a season",
    _GROUP,
    "Joins the runs of several dates by plot id, and gives each plot's area under the disease progress "
    "curve (AUDPC) and its infection rate. Leaves that have fallen count as diseased.\n"
    "Tables of visual scores work in place of runs.",
    (
        SeveralResults("RUNS", "Runs, one for each date", help=_BY_LAYER, required=True),
        Option("TRAIT", "Column to follow", "--trait", "For runs, total severity or a detector's lesions."),
        shared.SCALE,
        shared.TYPED_PLOT_ID,
        _design("DATE", "A table's column of dates"),
        shared.WHERE,
    ),
    "Season folder",
    record=files.SEASON,
    files=("table", "map", "report"),
)

GENOTYPES = Command(
    "genotypes",
    "Rank genotypes",
    _GROUP,
    "Gives each genotype's mean, adjusted for replicates, blocks and the field's trend, with its rank and "
    "the trait's heritability. The plots need a genotype column, which a field book adds when you score.",
    (
        Results("SOURCE", "Run, season or table", help=_BY_LAYER, required=True),
        Option("TRAIT", "Trait", "--trait", "Such as score, lesions_per_m2 or audpc.", required=True),
        Lines("CHECKS", "Checks to compare with", "--check", "One genotype on each line."),
        _design("GENOTYPE", "Genotype column"),
        _design("REP", "Replicate column"),
        _design("BLOCK", "Block column"),
        _design("ROW", "Row or range column"),
        _design("COLUMN", "Field column's column"),
        Switch("NO_SPATIAL", "Fit no field trend", "--no-spatial", advanced=True),
        Choice("BEST", "Which end gets rank 1", "--best", advanced=True, choices=("low", "high")),
        Choice(
            "THIN_PLOTS",
            "Plots with little canopy",
            "--thin-plots",
            "Count them as diseased, or omit them as poor stands.",
            required=True,
            advanced=True,
            choices=("diseased", "omit"),
        ),
        shared.WHERE,
    ),
    "Genotypes folder",
    record=files.GENOTYPES,
    files=("table", "report"),
    has_plots=False,
)

EXPORT = Command(
    "export",
    "Export for Excel or a breeding database",
    _GROUP,
    "Writes a run or a season as a workbook (.xlsx), a Breedbase upload (.xlsx or .csv), a Field Book import "
    "(.csv) or BrAPI observations (.json). Give the file the ending that its format needs.",
    (
        Results("SOURCE", "Run or season", help=_BY_LAYER, required=True),
        Choice(
            "FORMAT", "Format", "--format", required=True, choices=("xlsx", "breedbase", "fieldbook", "brapi")
        ),
        Lines(
            "TRAITS", "Traits", "--trait", "COLUMN=VARIABLE on each line: the database's name for a column."
        ),
        Option("UNIT", "Column with the database's plot name or id", "--unit", advanced=True),
        Switch("ROUND", "Give whole scores", "--round", advanced=True),
    ),
    "File",
    file_kinds="Workbook (*.xlsx);;CSV (*.csv);;JSON (*.json)",
    loads=False,
    has_plots=False,
)
