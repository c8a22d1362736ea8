"""Named settings: a fast default, three papers' networks, and those for teaching an existing model."""

from geoleaf.core.card import ModelCard, Network
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.training.settings import Colour, Geometry, Settings

_ANY_WAY_UP = Geometry(flip_horizontal=0.5, quarter_turns=True)

# No layer of this network pools over the whole tile, so a pixel's class depends on its surroundings alone.
FAST = Settings(
    network=Network(
        architecture="Unet",
        encoder="tu-mobilenetv4_conv_small",
        options={"encoder_depth": 4, "decoder_channels": [48, 24, 8, 8]},
    ),
    epochs=30,
    steps_per_epoch=50,
    patience=15,
    focus=0.5,
    learning_rate=0.004,
    weight_decay=0.02,
    schedule="cosine",
    dice_weight=1.0,
    geometry=_ANY_WAY_UP.model_copy(
        update={"rescale": 0.6, "warp": 0.5, "zoom": (0.75, 1.33), "stretch": 0.1, "rotation_deg": 45.0}
    ),
    colour=Colour(
        brightness=(0.65, 1.4),
        contrast=(0.8, 1.25),
        saturation=(0.7, 1.3),
        hue_deg=6,
        white_balance=0.08,
        shadow_chance=0.25,
        blur_px=1.2,
        blur_chance=0.25,
        noise=0.03,
        noise_chance=0.3,
    ),
)


def _peanut(network: Network, *, pretrained: bool = True) -> Settings:
    """Give the peanut leaf spot paper's settings: its Tables 3 and 4, early stopping, no augmentation."""
    return Settings(
        network=network,
        pretrained=pretrained,
        chip_px=224,
        batch_size=32,
        epochs=1500,
        patience=150,
        optimiser="adam",
        learning_rate=0.001,
        weight_decay=0.0001,
        class_weights={"healthy": 0.1966, "infected": 1.1133, "non_plant": 1.0417, "dead": 0.9651},
    )


def _plain_unet(narrowest: int) -> Network:
    """Describe the original U-Net, whose encoder is VGG-13's two convolutions a level."""
    widths = [narrowest * factor for factor in (8, 4, 2, 1)]
    options = {"encoder_depth": 4, "decoder_channels": widths}
    return Network(architecture="Unet", encoder="vgg13_bn", options=options)


def _deeplab(encoder: str) -> Network:
    return Network(architecture="DeepLabV3Plus", encoder=encoder)


_TOMATO = Settings(
    network=_plain_unet(32),
    pretrained=False,
    chip_px=512,
    batch_size=4,
    epochs=200,
    optimiser="adam",
    learning_rate=0.01,
    geometry=Geometry(
        flip_horizontal=0.5, flip_vertical=0.2, warp=1, zoom=(0.8, 1.2), rotation_deg=5, shear_deg=40
    ),
    colour=Colour(
        brightness=(0.8, 1.2), brightness_chance=0.2, contrast=(0.75, 1.5), blur_px=0.5, noise=0.05
    ),
)

# The maize leaf blight paper. Its window of 500 pixels is 448 here, which halves to the same 224.
_MAIZE = Settings(
    network=Network(
        architecture="patch", encoder="tu-resnet34.tv_in1k", options={"window_px": 448, "reduction": 2}
    ),
    halo_px=336,
    batch_size=120,
    epochs=20,
    optimiser="sgd",
    learning_rate=0.003,
    schedule="step",
    class_weights={"non_plant": 1.0, "healthy": 1.0, "infected": 0.36, "dead": 0.36},
    geometry=Geometry(flip_horizontal=0.5, flip_vertical=0.5, warp=1, zoom=(0.75, 1.33), rotation_deg=90),
)

PRESETS = {
    "fast": FAST,
    "peanut-resnet50": _peanut(_deeplab("tu-resnet50")),
    "peanut-resnet18": _peanut(_deeplab("tu-resnet18")),
    "peanut-mobilenetv2": _peanut(_deeplab("tu-mobilenetv2_100")),
    "peanut-unet": _peanut(_plain_unet(64), pretrained=False),
    "tomato-unet": _TOMATO,
    "maize-resnet34": _MAIZE,
}


def preset_named(name: str) -> Settings:
    if name not in PRESETS:
        raise GeoleafError(f"There is no preset '{name}'. Choose from {listing(PRESETS)}.")
    return PRESETS[name]


def teaching(card: ModelCard, *, scribbles: bool) -> Settings:
    """Give the settings for teaching: small steps from a model that rehearses what it knew."""
    is_canopy = card.network is not None and card.network.architecture == "canopy"
    return Settings(
        network=card.network,
        halo_px=card.halo_px,
        gsd_range_m=card.gsd_range_m,
        chip_px=48 if is_canopy else 96 if scribbles else 160,
        batch_size=16 if is_canopy else 8,
        epochs=(5 if is_canopy else 10) if scribbles else 30,
        validation_share=0.0 if scribbles else 0.1,  # one scribble may be all there is of a kind of leaf
        steps_per_epoch=40 if is_canopy else 20,
        made_edges=scribbles and is_canopy,
        focus=1.0,
        learning_rate=0.003 if is_canopy else 0.0001,
        schedule="cosine",
        class_weights="balanced",
        rehearsal_weight=1.0 if is_canopy else 3.0,
        rehearsal_spots=not is_canopy,
        geometry=_ANY_WAY_UP,
        colour=Colour(brightness=(0.85, 1.18), white_balance=0.02),
    )
