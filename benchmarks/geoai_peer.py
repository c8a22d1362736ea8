"""The same job in geoai, with the same weights, and exactextract for the plots. Runs in geoai's environment.

Usage: python geoai_peer.py MODEL_FOLDER ORTHO PLOTS OUTPUT.csv [OVERLAP_PX]
"""

import sys
from pathlib import Path

import geopandas as gpd
import pandas as pd
import torch
from exactextract import exact_extract
from geoai.train import semantic_inference_on_geotiff

from geoleaf.models.store import open_model
from geoleaf.models.torch_backend.networks import load_network


def main() -> None:
    folder, ortho, plots, output = map(Path, sys.argv[1:5])
    overlap = {"overlap": int(sys.argv[5])} if len(sys.argv) > 5 else {}
    model = open_model(folder)
    n_classes = len(model.card.classes)
    classes = output.with_suffix(".tif")
    semantic_inference_on_geotiff(
        load_network(model),
        str(ortho),
        str(classes),
        num_classes=n_classes,
        device=torch.device("cpu"),
        quiet=True,
        **overlap,
    )
    found = exact_extract(str(classes), gpd.read_file(plots), ["unique", "frac"], output="pandas")
    shares = pd.DataFrame([dict(zip(row.unique, row.frac, strict=True)) for row in found.itertuples()])
    shares.reindex(columns=range(n_classes)).fillna(0).to_csv(output, index=False)


if __name__ == "__main__":
    main()
