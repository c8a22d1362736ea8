"""How much faster photos are scored on two one-thread Dask workers than on one.

Usage: python benchmarks/cluster_speed.py [--photos 200] [--size 1280 960] [--model leaf]

The photos are simulated. Each time is for the whole `geoleaf score` command, on a fresh cluster on this
machine. With only two cores, the command and the scheduler take their share from the two workers. That share
is larger for small photos, so the default size is a harder test than a phone's, as well as a quicker one.
"""

import argparse
import time

import distributed
from photo_speed import score_copies, simulated_photo

TARGET = 1.7
_CLUSTER = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
_ONE_THREAD = {"OPENCV_FOR_THREADS_NUM": "1"}
"""Or a lone worker's OpenCV would use the idle core."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=200)
    parser.add_argument("--size", type=int, nargs=2, default=(1280, 960), metavar=("WIDTH", "HEIGHT"))
    parser.add_argument("--model", default="leaf")
    args = parser.parse_args()
    rgb = simulated_photo(*args.size)
    seconds = []
    for n_workers in (1, 2):
        with distributed.LocalCluster(n_workers=n_workers, env=_ONE_THREAD, **_CLUSTER) as cluster:
            before_s = time.process_time()
            cost = score_copies(rgb, args.photos, args.model, "--scheduler", cluster.scheduler_address)
            own_s = time.process_time() - before_s
            with distributed.Client(cluster) as client:
                workers_s = ", ".join(f"{each:.1f} s" for each in client.run(time.process_time).values())
        seconds.append(cost.seconds)
        print(f"{n_workers}: {cost.seconds:.1f} s")
        print(
            f"  CPU: command {cost.cpu_seconds:.1f} s, scheduler and meter {own_s:.1f} s, workers {workers_s}"
        )
    print(f"Two workers are {seconds[0] / seconds[1]:.2f} times as fast. The target is at least {TARGET}.")


if __name__ == "__main__":
    main()
