"""The card of the built-in `leaf` model, less the figures that measure.py adds."""

from codes import GREY
from fitting import STD
from material import WORKING_PX
from sources import CREDITS
from teacher import BACKBONE

from geoleaf.core.card import BUILT_IN_CLASSES, ModelCard, Network
from geoleaf.models.torch_backend.leaf import ENCODER, STRIDE_PX


def leaf_card() -> ModelCard:
    return ModelCard(
        name="leaf",
        measures="Green tissue is healthy; lesions, mildew and yellowed tissue are infected; dry leaves are "
        "dead. It finds symptoms and does not name their cause. The dead class is unvalidated.",
        classes=BUILT_IN_CLASSES,
        gsd_range_m=(0.00015, 0.0015),
        working_px=WORKING_PX,
        halo_px=160,
        stride_px=STRIDE_PX,
        # Rounding moves the network from ImageNet's mean to this one, so that torch too pads with this grey.
        mean=(GREY / 255,) * 3,
        std=STD,
        network=Network(architecture="leaf"),
        training_data=[
            *(f"{source}: {credit}" for source, credit in CREDITS.items()),
            f"Pixels that those sets do not label are model-labelled, by colour rules and a teacher built on "
            f"timm/{BACKBONE} (DINOv2, Oquab et al. 2023; Apache-2.0)",
            "Simulated scenes, made from the training pictures of those sets, with painted symptoms",
            f"The encoder began as timm's ImageNet weights for {ENCODER}; Apache-2.0",
        ],
        licence="CC BY-SA 4.0, as the peanut and wheat photos that it learned from are",
        limits=[
            "Spots of a few pixels are missed or drawn too large, so severity is rough at 1 mm and coarser.",
            "No data set labels dead tissue. That class comes from simulated scenes, and is unvalidated.",
            "Many dead leaves are taken for soil, so severity reads low in plots that are dying. Check "
            "total_severity_pct and green_cover too.",
            "Mildew is sometimes missed, and a distant or blurred background may be called diseased. Check "
            "the overlays on your crop, and teach it if need be.",
            "Weeds count as plants. Yellowing of any cause counts as infected. Deep shadow is non-plant.",
            "The scales of the training pictures are estimates from leaf size.",
        ],
    )
