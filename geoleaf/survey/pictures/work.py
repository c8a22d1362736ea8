"""What a survey does with each of its photos or frames, wherever that runs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from geoleaf.core.errors import GeoleafError
from geoleaf.scenes.camera.picture import DecodedPicture, Picture
from geoleaf.scenes.sorting import reason_from
from geoleaf.survey.protocol import Bench


class _OfPicture(Protocol):
    """A dataclass that has a picture."""

    @property
    def picture(self) -> Picture: ...


Job = TypeVar("Job", bound=_OfPicture)
Scene = TypeVar("Scene", bound=DecodedPicture)
Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class PictureWork(Generic[Job, Scene, Outcome]):
    """How to decode a picture, and how to measure it.

    Both may be pickled and run on another machine. So `measure` may write in its bench's folder and add to
    its bench's pictures, and must return all else that it finds.
    """

    decode: Callable[[Job], Scene]
    measure: Callable[[Job, Scene | str, Bench], Outcome]

    def scene_of(self, job: Job) -> Scene | str:
        """Decode a job's picture, or say why it cannot be decoded."""
        try:
            return self.decode(job)
        except GeoleafError as error:
            return reason_from(error, job.picture.path)
