"""What a 12-megapixel photo costs, and whether memory grows with the number of photos.

python benchmarks/photo_speed.py time [MODEL]
python benchmarks/photo_speed.py memory [MODEL]

The photos are simulated: spotted leaves, with the one-inch block on its pole. Each figure is for the whole
`geoleaf score` command, with overlays and the map.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import cv2
import measuring
import numpy as np
from PIL import Image

from geoleaf.core.scene import ArrayImage
from geoleaf.core.threads import default_workers
from geoleaf.engine.measure import classify
from geoleaf.models.backends import open_segmenter
from geoleaf.models.store import open_model

PHONE, SMALL = (4032, 3024), (640, 480)
BLOCK_PX, PHOTOS_PER_PLOT = 94, 5


def simulated_photo(width: int, height: int) -> np.ndarray:
    generator = np.random.default_rng(0)
    rgb = np.full((height, width, 3), (70, 55, 40), np.uint8)
    for x, y, turn, light in generator.random((width * height // 5000, 4)):
        centre, green = (int(x * width), int(y * height)), np.multiply((60, 140, 50), 0.6 + 0.7 * light)
        cv2.ellipse(rgb, centre, (80, 40), 180 * turn, 0, 360, green.tolist(), -1)
        cv2.circle(rgb, centre, 7, (70, 45, 25), -1)
    rgb = cv2.add(rgb, generator.integers(0, 12, rgb.shape, np.uint8))
    x, y, half = width // 2, height // 2, min(BLOCK_PX, width // 20) // 2
    pole = [(x - half // 2, y), (x + half // 2, y), (x + 2 * half, height), (x - 2 * half, height)]
    cv2.fillConvexPoly(rgb, np.array(pole), (205, 170, 120))
    rgb[y - half : y + half, x - half : x + half] = (200, 30, 30)
    return rgb


def score_copies(rgb: np.ndarray, count: int, model: str, *more: str) -> measuring.Cost:
    with tempfile.TemporaryDirectory() as scratch:
        folder, first, book = Path(scratch, "photos"), Path(scratch, "first.jpg"), Path(scratch, "book.csv")
        folder.mkdir()
        Image.fromarray(rgb).save(first, quality=92)
        for number in range(count):
            os.link(first, folder / f"P{number // PHOTOS_PER_PLOT}_IMG_{number:04d}.jpg")
        book.write_text("plot_id,entry\n" + "".join(f"P{number},{number}\n" for number in range(100)))
        options = ("--field-book", book, "--model", model, "--device", "cpu", "--progress", "none")
        return measuring.geoleaf("score", folder, "-o", Path(scratch, "run"), *options, *more)


def report_time(model: str) -> None:
    rgb = simulated_photo(*PHONE)
    one, five = (score_copies(rgb, count, model) for count in (1, 5))
    each_s, segmenter = (five.seconds - one.seconds) / 4, open_segmenter(open_model(model), "cpu")
    started = time.perf_counter()
    classify(ArrayImage(rgb), segmenter)
    bare_s = time.perf_counter() - started
    print(f"{default_workers()} cores: {each_s:.2f} s a photo, {each_s / bare_s:.2f} times the model alone.")
    print(f"A run of one photo takes {one.seconds:.1f} s with start-up. Peak memory: {five.peak_gb:.2f} GB.")


def report_memory(model: str) -> None:
    few, many = (score_copies(simulated_photo(*SMALL), count, model).peak_gb for count in (50, 500))
    print(f"Peak memory: {few:.3f} GB for 50 photos, {many:.3f} GB for 500, ratio {many / few:.2f}.")


if __name__ == "__main__":
    reports = {"time": report_time, "memory": report_memory}
    if len(sys.argv) < 2 or sys.argv[1] not in reports:
        sys.exit(__doc__)
    reports[sys.argv[1]](sys.argv[2] if len(sys.argv) > 2 else "leaf")
