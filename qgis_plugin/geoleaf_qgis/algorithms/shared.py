"""Options that several commands have."""

from .layer_options import Table
from .options import Choice, Column, Lines, Option

GEOPACKAGE = "GeoPackage (*.gpkg)"
MODELS = "Models (card.json *.onnx)"

PLOT_ID = Column(
    "PLOT_ID", "Plot id column", "--plot-id", "Usual names, such as plot_id, are found unaided.", of="PLOTS"
)
TYPED_PLOT_ID = Option("PLOT_ID", PLOT_ID.label, PLOT_ID.flag, PLOT_ID.help, advanced=True)
PLOTS_CRS = Option(
    "PLOTS_CRS", "CRS of a plot file that has none", "--plots-crs", "Such as EPSG:32618.", advanced=True
)
FIELD_BOOK = Table(
    "FIELD_BOOK", "Field book", "--field-book", "A table of each plot's genotype and other details, to join."
)
BANDS = Option("BANDS", "Red, green and blue bands", "--bands", "Counted from 1, as in 3,2,1.", advanced=True)
DEVICE = Choice(
    "DEVICE",
    "Where the model runs",
    "--device",
    "auto takes a GPU if there is one.",
    required=True,
    advanced=True,
    choices=("auto", "cpu", "cuda", "mps"),
)
SCALE = Option(
    "SCALE",
    "Rating scale, as in 1-9 or R,MR,MS,S",
    "--scale",
    "Its two ends with the healthy one first, as in 1-9; florida, horsfall-barratt or percent; or grades, "
    "as in R,MR,MS,S.",
)
WHERE = Lines("WHERE", "Use only these rows", "--where", "One COLUMN=VALUE on each line.", advanced=True)
