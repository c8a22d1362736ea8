import numpy as np
import pytest
import shapely
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision.models.detection.roi_heads import project_masks_on_boxes

from geoleaf.core.errors import GeoleafError
from geoleaf.models.detector_options import DetectorOptions
from geoleaf.models.store import open_model
from geoleaf.models.torch_backend.detector import open_detector
from geoleaf.models.torch_backend.detector_networks import FeaturePyramid, build_detector
from geoleaf.models.torch_backend.detector_outlines import outline_of
from geoleaf.training.objects.new_model import save_detector
from tests.support.dotted import card_for, dotted


def saved(folder, architecture="FasterRCNN"):
    torch.manual_seed(0)
    card = card_for(architecture)
    save_detector(folder, build_detector(card), card)
    return folder


@pytest.mark.parametrize("architecture", ["MaskRCNN", "FasterRCNN", "SSD"])
def test_objects_lie_in_a_tile_of_any_size(tmp_path, architecture):
    detector = open_detector(open_model(saved(tmp_path, architecture)))
    rgb, _ = dotted(0)
    for width, height in [(1, 1), (3, 64), (45, 37)]:
        found = detector.detect(rgb[:height, :width], 0.0)
        assert (found.boxes >= 0).all() and (found.boxes[:, 2:] <= (width, height)).all()
        assert (found.boxes[:, 2:] > found.boxes[:, :2]).all() and set(found.classes) <= {1, 2}
    assert len(found) and (found.outlines is not None) == (architecture == "MaskRCNN")
    assert len(detector.detect(rgb, 1.0)) == 0


def test_an_outline_is_the_mask_that_torchvision_would_train_on():
    y, x = np.mgrid[:40, :40] + 0.5
    ring = shapely.box(10, 8, 24, 30) - shapely.box(14, 14, 19, 20)
    mask, box = torch.tensor(shapely.contains_xy(ring, x, y))[None], torch.tensor([[8.0, 6, 27, 31]])
    [chances] = project_masks_on_boxes(mask, box, torch.tensor([0]), 28).numpy()
    outline = outline_of(chances, box[0].numpy(), (40, 40))
    assert (outline ^ ring).area < 0.03 * ring.area


@given(st.integers(0, 1000), st.sampled_from([0.0, 0.3, 1.0]), st.floats(0.01, 30))
def test_any_mask_gives_a_valid_outline_in_the_picture(seed, most, side_px):
    chances = np.random.default_rng(seed).random((8, 8)).round(1) * most
    outline = outline_of(chances, np.array([30 - side_px, 0, 30, side_px]), (30, 30))
    assert outline.is_valid and outline.area > 0 and shapely.box(0, 0, 30, 30).covers(outline)


def test_inceptions_features_are_centred_where_the_anchors_are():
    pyramid = FeaturePyramid("inception_v3", DetectorOptions(pyramid_width=8), pretrained=False).eval()
    pyramid.fpn = torch.nn.Identity()
    # With every kernel even, a dot is felt most by the feature that is centred on it.
    for module in pyramid.modules():
        if isinstance(module, torch.nn.Conv2d):
            torch.nn.init.constant_(module.weight, 1 / module.weight[0].numel())
    rgb = torch.zeros(1, 3, 160, 160)
    rgb[..., 64, 64] = 1e6
    with torch.no_grad():
        for stride, level in pyramid(rgb).items():
            felt = level[0].sum((0, 1))
            middle = float(felt @ torch.arange(len(felt)).float() / felt.sum())
            assert middle == pytest.approx(64 / int(stride), abs=0.3)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("card.json", b'"test_resnet"', b'"hf-hub:someone/something"', "timm has no encoder"),
        ("card.json", b'"box_width": 32', b'"box_width": 64', "does not fit its card"),
        ("card.json", b'"box_width": 32', b'"box_width": 32000000', "box_width"),
        ("card.json", b'"detect"', b'"instance"', "MaskRCNN"),
        ("weights.safetensors", b"dtype", b"dtyp", "does not fit its card"),
    ],
)
def test_a_spoilt_folder_is_refused(tmp_path, name, old, new, message):
    path = saved(tmp_path) / name
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(GeoleafError, match=message):
        open_detector(open_model(tmp_path))


def test_a_folder_needs_its_weights_and_a_semantic_model_is_no_detector(tmp_path):
    (saved(tmp_path) / "weights.safetensors").unlink()
    with pytest.raises(GeoleafError, match=r"no weights\.safetensors"):
        open_model(tmp_path)
    with pytest.raises(GeoleafError, match="semantic"):
        open_detector(open_model("leaf"))
