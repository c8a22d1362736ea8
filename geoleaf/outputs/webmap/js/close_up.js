// The pictures on the page of a plot, a photo or a frame.

import { el } from "./dom.js";
import { counted, formatLength } from "./format.js";
import { classKeys } from "./legend.js";

/** The worst spot beside the same pixels classified, or why the file has none. */
export function closeUp({ selected, trial }, table, row) {
  const crop = table.crops.get(table.ids[row]);
  if (!crop) {
    const kept = counted(table.crops.size, selected.isImage ? trial.image_noun : trial.noun);
    const note = `No close-up: to stay small, this file keeps only those of the worst ${kept}.`;
    return table.crops.size > 0 && table.wasSeen(row) && el("p.note", null, note);
  }
  const caption = el("figcaption", null, "Worst spot");
  const picture = el("img", { src: crop.imagery, alt: "The worst spot" });
  const classes = el("img.classified", { src: crop.classes, alt: "The same spot, classified" });
  classes.onload = () => {
    const acrossM = (classes.naturalWidth * table.value("gsd_mm", row)) / 1000;
    if (acrossM > 0) caption.append(`, ${formatLength(acrossM)} wide`);
  };
  const beside = el("figure", null, classes, el("figcaption", null, "As the model saw it"));
  const pair = el("div.close-up", null, el("figure", null, picture, caption), beside);
  return el("section", null, pair, classKeys(trial));
}

/** A link to the whole picture beside its classes, which is a file in the run's folder. */
export function overlayLink({ trial }, table, row) {
  const path = table.overlays?.[row];
  if (!path) return null;
  if (trial.season) return el("p.note", null, `The run of this date has its overlay: ${path}`);
  const href = `./${path.split("/").map(encodeURIComponent).join("/")}`;
  return el(
    "p.note.overlay",
    null,
    el("a.chip", { href }, "Open its overlay"),
    "It opens while this map is in the run's folder.",
  );
}
