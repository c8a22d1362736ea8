"""What the page may send."""

from typing import Literal

import shapely
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat


class Nothing(BaseModel):
    model_config = ConfigDict(str_max_length=4096)


class OfSurvey(Nothing):
    survey: str


class OfImage(OfSurvey):
    image: str


class OfTile(OfImage):
    """A tile as Leaflet numbers it. At zoom 0 it has the image's own pixels."""

    z: int = Field(ge=-20, le=0)
    x: int = Field(ge=0, le=10**7)
    y: int = Field(ge=0, le=10**7)


class Stroke(OfImage):
    """The path of a round brush, in the image's pixels."""

    points: list[tuple[FiniteFloat, FiniteFloat]] = Field(min_length=1, max_length=20_000)
    radius: float = Field(gt=0, le=100_000)

    def outline(self) -> shapely.Geometry:
        path = shapely.LineString([self.points[0], *self.points]).simplify(self.radius / 10)
        return (path if path.length else shapely.Point(self.points[0])).buffer(self.radius, quad_segs=4)


class Scribbled(Stroke):
    label: str


class ExcludedArea(Stroke):
    reason: str


class ExcludedWhole(OfSurvey):
    """A plot or a picture."""

    plot: str = ""
    image: str = ""
    reason: str
    on_all_dates: bool = False


class Removal(OfSurvey):
    layer: Literal["scribbles", "exclusions"]
    id: str


class ChosenScale(Nothing):
    scale: str


class ToRate(OfSurvey):
    passed: list[str] = []


class Rating(OfSurvey):
    """With no value, the rating is taken back."""

    id: str
    value: FiniteFloat | None


class MovedImages(OfSurvey):
    folder: str
