"""The halo of a taught model."""

import pytest

from geoleaf.models.store import open_model
from geoleaf.models.taught.features import taught_halo_px


@pytest.mark.parametrize(
    ("halo_px", "stride_px", "taught_px"), [(0, 1, 11), (8, 4, 18), (0, 32, 11), (48, 32, 58), (160, 32, 160)]
)
def test_a_lesson_widens_the_halo_unless_that_costs_a_coarse_stride(halo_px, stride_px, taught_px):
    card = open_model("leaf").card.model_copy(update={"halo_px": halo_px, "stride_px": stride_px})
    assert taught_halo_px(card) == taught_px
