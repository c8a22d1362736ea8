"""`score`, for orthomosaics and for photos; `teach` and `train`."""

from ..layers.files import RUN
from . import shared
from .base import Command
from .layer_options import Polygons, Raster, Rasters, Table
from .options import Choice, Count, File, Folder, Model, Models, Option, Share, Switch

_GROUP = "2. Scores"
_GSD = Option("GSD", "Ground size of a pixel, as in 0.27mm", "--gsd")
_SCORING = (
    shared.FIELD_BOOK,
    Option("BUFFER", "Edge of each plot to leave out, as in 10cm", "--buffer"),
    Option("DATE", "Date, as in 2026-09-29", "--date", "Without it, the images' own date is used."),
    Model(
        "MODEL",
        "Model",
        "--model",
        "leaf, canopy, an .onnx file, or a model's folder or card.json. Without one, the pixel size decides. "
        "A detector counts lesions in place of measuring shares, and needs the engine's PyTorch part.",
        kinds=shared.MODELS,
    ),
    Switch(
        "LESIONS",
        "Count lesions",
        "--lesions",
        "Each connected diseased region is one. A detector counts them without being asked.",
    ),
    Option(
        "MIN_LESION", "Least width of a lesion", "--min-lesion", "With its unit, as in 0.5mm.", advanced=True
    ),
    Share(
        "MIN_CONFIDENCE",
        "Least confidence of a detector's lesions",
        "--min-confidence",
        "From 0 to 1. Without it, the model's own is used.",
        advanced=True,
    ),
    File(
        "REFINE",
        "Refine class edges",
        "--refine",
        "Type crf, or choose a file that geoleaf tune wrote. It is slow, and not for detectors.",
        advanced=True,
        kinds="Refinement settings (*.json)",
    ),
    File(
        "CALIBRATION",
        "Calibration",
        "--calibration",
        "A calibration.json, or peanut-leaf-spot for the published equation.",
        advanced=True,
        kinds="Calibrations (*.json)",
    ),
    Option(
        "ROLES",
        "Roles of an .onnx file's classes",
        "--roles",
        "CLASS=ROLE,... where a role is non_plant, healthy, infected or dead.",
        advanced=True,
    ),
    File("EXCLUDE", "Plots, pictures or areas to leave out", "--exclude", advanced=True),
    shared.PLOTS_CRS,
    shared.BANDS,
    shared.DEVICE,
    Count("WORKERS", "Threads", "--workers", "One for each core unless you say.", advanced=True),
    Option(
        "SCHEDULER",
        "Dask scheduler",
        "--scheduler",
        "The address of a cluster whose workers score the tiles. The engine needs its cluster part.",
        advanced=True,
    ),
    Choice(
        "BASEMAP",
        "Online base map in the web map",
        "--basemap",
        "Opening that map then tells its provider where the trial is.",
        advanced=True,
        choices=("satellite", "streets"),
    ),
)


def _length(name: str, label: str) -> Option:
    return Option(name, label, f"--{name.lower().replace('_', '-')}", advanced=True)


SCORE = Command(
    "score",
    "Score an orthomosaic",
    _GROUP,
    "Measures each plot's plant cover and its healthy, infected and dead shares. The run's folder gets a "
    "table, a styled GeoPackage, a class map and a web map. Without plots, a ground grid is scored.\n"
    "Darker plots are worse. Blue plots have lost their canopy, so their severity may read too low. Hatched "
    "plots have another flag, and grey ones were not measured.\n"
    "At drone scale the model sees discolouration, whatever its cause. Check the class map by eye.",
    (
        Raster("IMAGE", "Orthomosaic", required=True),
        Rasters("MORE_IMAGES", "Other parts of the same flight", advanced=True),
        Polygons("PLOTS", "Plots", "--plots"),
        shared.PLOT_ID,
        *_SCORING,
        Option("CELL", "Grid cell when there are no plots", "--cell", "As in 2m.", advanced=True),
    ),
    "Run folder",
    record=RUN,
    files=("table", "geopackage", "map"),
)

SCORE_PHOTOS = Command(
    "scorephotos",
    "Score a folder of photos",
    _GROUP,
    "Measures disease in handheld photos or raw drone frames, and averages them by plot. A photo's plot "
    "comes from its name, folder, tags or position. One whose plot is uncertain is flagged, never guessed.\n"
    "Every image gets a row in images.csv, with its values or the reason that it has none.",
    (
        Folder("FOLDER", "Folder of photos or frames", required=True),
        Polygons("PLOTS", "Plots", "--plots"),
        shared.PLOT_ID,
        Table("MANIFEST", "List of photos", "--manifest", "A table of each photo's plot, part or scale."),
        _GSD,
        *_SCORING,
        Models(
            "MORE_MODELS",
            "Models for other plant parts",
            "--model",
            "A model's folder on each line. The part column of the list of photos sends each to its model.",
            advanced=True,
        ),
        _length("DISTANCE", "Distance from the camera to the canopy, as in 80cm"),
        _length("OBJECT_SIZE", "Side of the scale block or marker, as in 50mm"),
        _length("CANOPY_HEIGHT", "Canopy's height above the take-off point, as in 60cm"),
        Raster("REFERENCE", "Orthomosaic to register frames to", "--reference", advanced=True),
        File("POSES", "Solved camera poses of frames", "--poses", advanced=True),
        Raster("DSM", "Surface model under the frames", "--dsm", advanced=True),
    ),
    "Run folder",
    verb="score",
    record=RUN,
    files=("table", "images", "geopackage", "map"),
)

TEACH = Command(
    "teach",
    "Teach the model from scribbles",
    _GROUP,
    "Corrects a model in seconds, from a few outlines drawn on an orthomosaic. Each has a class: non_plant, "
    "healthy, infected or dead. Raster > geoleaf > Review plots starts such a layer.\n"
    "Then choose the new model when you score.",
    (
        Raster("IMAGE", "Orthomosaic", required=True),
        Polygons("LABELS", "Scribbles on it", "--labels", "With a column called class.", required=True),
        Polygons("PLOTS", "Plots that you score it with", "--plots"),
        shared.PLOT_ID,
        Model(
            "FROM", "Model to correct", "--from", "Without one, the pixel size decides.", kinds=shared.MODELS
        ),
        Option("CLASSES", "What the labels mean, as in ripe=healthy", "--classes", advanced=True),
        shared.BANDS,
    ),
    "Model folder",
    lasting_name="taught-model",
    loads=False,
    has_plots=False,
)

TRAIN = Command(
    "train",
    "Train a model",
    _GROUP,
    "Trains a network on a folder of labelled pictures, or on polygons drawn on an orthomosaic. The tasks "
    "instance and detect train a detector, which outlines or boxes each lesion.\n"
    "Then choose the new model when you score. The engine needs its training part (PyTorch) for this.",
    (
        Raster("IMAGE", "Orthomosaic"),
        Polygons("LABELS", "Scribbles on it", "--labels", "Polygons with a column called class."),
        Folder("DATASET", "Or a folder of labelled pictures"),
        Choice(
            "TASK",
            "Task",
            "--task",
            "semantic, the usual one, classes pixels. instance outlines lesions, and detect boxes them.",
            choices=("semantic", "instance", "detect"),
        ),
        Model(
            "FROM", "Model to start from", "--from", "canopy, leaf or a model's folder.", kinds=shared.MODELS
        ),
        Option(
            "CLASSES",
            "What the labels mean",
            "--classes",
            "As in 0=non_plant,1=healthy,2=infected.",
            advanced=True,
        ),
        Option(_GSD.name, _GSD.label, _GSD.flag, advanced=True),
        Option("PART", "Plant part that the model is for", "--part", "Such as leaf or fruit.", advanced=True),
        Option("PRESET", "Preset", "--preset", "Such as fast or peanut-resnet18.", advanced=True),
        File("CONFIG", "Settings file", "--config", advanced=True, kinds="Settings (*.toml)"),
        Count("EPOCHS", "Most epochs", "--epochs", advanced=True),
        shared.BANDS,
        shared.DEVICE,
        Switch("NO_PRETRAINED", "Download no pretrained weights", "--no-pretrained", advanced=True),
        Switch("RESUME", "Go on with a run that was stopped", "--resume", advanced=True),
    ),
    "Model folder",
    lasting_name="trained-model",
    loads=False,
    has_plots=False,
)
