"""What happened in each epoch, as a record, a table and a chart."""

import csv
from pathlib import Path

from pydantic import BaseModel

from geoleaf.training.settings import CommonSettings, Settings

TRAINING_FORMAT = 1
RECORD_FILE = "training.json"
TABLE_FILE = "history.csv"
CHART_FILE = "loss.png"


class Epoch(BaseModel):
    """One epoch's figures. Those of validation are None when no sample could be spared."""

    epoch: int
    seconds: float
    train_loss: float
    val_loss: float | None = None
    val_iou: dict[str, float | None] = {}
    val_ap50: dict[str, float | None] = {}
    """An object model's average precision at an IoU of 0.5, by class."""

    @property
    def val_map50(self) -> float | None:
        known = [each for each in self.val_ap50.values() if each is not None]
        return sum(known) / len(known) if known else None

    @property
    def rank(self) -> tuple[float, float]:
        """The sort key, best epoch first. A detector's loss often rises while its AP still improves."""
        return -(self.val_map50 or 0.0), self.val_loss or 0.0


class Record(BaseModel):
    """The contents of `training.json`, which a checkpoint also holds."""

    format_version: int = TRAINING_FORMAT
    settings: CommonSettings
    classes: list[str]
    started_from_sha256: str | None = None
    data_sha256: str
    device: str
    n_training_samples: int
    validation_samples: list[str]
    epochs: list[Epoch] = []

    @property
    def kept(self) -> Epoch:
        """The epoch whose weights are kept: with early stopping the first of the best, otherwise the last."""
        if self.settings.patience is None or not self.validation_samples:
            return self.epochs[-1]
        return min(self.epochs, key=lambda epoch: epoch.rank)

    @property
    def is_finished(self) -> bool:
        done = len(self.epochs)
        patience = self.settings.patience
        return done >= self.settings.epochs or bool(done and patience and done - self.kept.epoch >= patience)


class TrainingRecord(Record):
    """A semantic model's `training.json`."""

    settings: Settings


def write_table(record: Record, path: Path) -> None:
    measure = "iou" if isinstance(record, TrainingRecord) else "ap50"
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(
            ["epoch", "seconds", "train_loss", "val_loss", *(f"{measure}_{n}" for n in record.classes)]
        )
        for each in record.epochs:
            figures = map((each.val_iou | each.val_ap50).get, record.classes)
            table.writerow([each.epoch, each.seconds, each.train_loss, each.val_loss, *figures])


def write_chart(record: Record, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.6), layout="constrained")
    panels = figure.subplots(1, 2 if record.validation_samples else 1, squeeze=False)[0]
    numbers = [each.epoch for each in record.epochs]
    panels[0].plot(numbers, [each.train_loss for each in record.epochs], ".-", label="training")
    if record.validation_samples:
        panels[0].plot(numbers, [each.val_loss for each in record.epochs], ".-", label="validation")
        for name in record.classes:
            figures = [(each.val_iou | each.val_ap50)[name] for each in record.epochs]
            panels[1].plot(numbers, figures, ".-", label=" " + name.replace("$", r"\$"))
    measure = "IoU" if isinstance(record, TrainingRecord) else "AP@0.5"
    for panel, title in zip(panels, ("Loss", f"{measure} on validation chips"), strict=False):
        panel.axvline(record.kept.epoch, color="grey", linestyle=":", label="kept")
        panel.set(title=title, xlabel="Epoch", ylim=(0, None))
        panel.xaxis.get_major_locator().set_params(integer=True)
        panel.legend(frameon=False)
    figure.savefig(path, dpi=100)
