"""The tables of a consensus."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from geoleaf.labels.two_step.agreement import Compared, Status, Verdict
from geoleaf.labels.two_step.batch import LesionLine
from geoleaf.labels.two_step.lines import REPEAT_COLUMN
from geoleaf.labels.two_step.masks import PICTURE_FOLDER
from geoleaf.labels.two_step.screening import Pair, Worker

LESIONS_FILE = "lesions.csv"
WORKERS_FILE = "workers.csv"
PAIRS_FILE = "pairs.csv"
AGAIN_FILE = "again.csv"
_DECIMALS = 4


def lesion_table(verdicts: Sequence[Verdict], names: Mapping[str, Path]) -> pd.DataFrame:
    """Tabulate the lesions. `names` gives each picture's name in the data set, by its digest."""
    rows = [
        {
            "image": Path(PICTURE_FOLDER, names[each.lesion.picture.sha256]).as_posix(),
            **each.lesion.line._asdict(),
            "lesion": f"lesion-{each.lesion.id}",
            "status": each.status.value,
            "n_answers": len(each.compared.outlines),
            "n_used": each.n_used,
            "n_agreeing": len(each.agreeing),
            "min_iou": each.min_iou,
            REPEAT_COLUMN: each.n_needed,
        }
        for each in verdicts
    ]
    return pd.DataFrame(rows).round(_DECIMALS)


def again_table(lesions: pd.DataFrame) -> pd.DataFrame:
    """Tabulate the lines of the lesions that are not settled, as `labels tasks` reads them."""
    columns = ["image", *LesionLine._fields, "lesion", "status", REPEAT_COLUMN]
    return lesions.loc[lesions["status"] != Status.kept, columns].reset_index(drop=True)


def worker_table(workers: Sequence[Worker], verdicts: Sequence[Verdict]) -> pd.DataFrame:
    """Tabulate the workers, the worst first."""
    answered = Counter(outline.worker for each in verdicts for outline in each.compared.outlines)
    in_masks = Counter(outline.worker for each in verdicts for outline in each.agreeing)
    rows = [
        (w.name, w.standing.value, answered[w.name], in_masks[w.name], w.n_pairs, w.mean_iou, w.screened_iou)
        for w in workers
    ]
    columns = ["worker", "status", "n_answers", "n_in_masks", "n_pairs", "mean_iou", "screened_iou"]
    table = pd.DataFrame(rows, columns=columns).round(_DECIMALS)
    return table.sort_values("screened_iou", kind="stable", ignore_index=True)


def pair_table(compared: Sequence[Compared]) -> pd.DataFrame:
    pairs = [(f"lesion-{pair.lesion_id}", *pair[1:]) for each in compared for pair in each.pairs]
    return pd.DataFrame(pairs, columns=["lesion", *Pair._fields[1:]]).round(_DECIMALS)
