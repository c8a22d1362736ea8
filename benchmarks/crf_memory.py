"""What it costs to refine a 24-megapixel frame.

python benchmarks/crf_memory.py [REFINE [WORKERS]]

The frame is simulated: spotted leaves over soil, with noise. Each figure is for the whole `geoleaf score`
command with `leaf`. Peak memory is the operating system's own count, so it needs Linux or macOS.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from photo_speed import simulated_photo
from PIL import Image

FRAME = (6000, 4000)
LIMIT_GB = 2.0


def cost(photo: Path, *options: str) -> tuple[float, float]:
    """CPU seconds and peak gigabytes."""
    words = ["score", str(photo), "-o", str(photo.with_name("run")), "--model", "leaf", "--gsd", "0.5mm"]
    words += ["--device", "cpu", "--overwrite", "--progress", "none", *options]
    process = subprocess.Popen([sys.executable, "-m", "geoleaf", *words], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{words} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (
        1e9 if sys.platform == "darwin" else 1e9 / 1024
    )


def main(refine: str = "crf", workers: str | None = None) -> None:
    options = ["--workers", workers] if workers else []
    with tempfile.TemporaryDirectory() as scratch:
        photo = Path(scratch, "frame.jpg")
        Image.fromarray(simulated_photo(*FRAME)).save(photo, quality=92)
        (plain_s, plain_gb), (cpu_s, peak_gb) = (
            cost(photo, *options),
            cost(photo, "--refine", refine, *options),
        )
    print(f"Plain: {plain_s:.0f} s of CPU, {plain_gb:.2f} GB.")
    print(
        f"Refined: {cpu_s:.0f} s of CPU, which is {cpu_s / plain_s:.1f} times as much, and {peak_gb:.2f} GB."
    )
    if peak_gb >= LIMIT_GB:
        sys.exit(f"That is over {LIMIT_GB:g} GB.")


if __name__ == "__main__":
    main(*sys.argv[1:])
