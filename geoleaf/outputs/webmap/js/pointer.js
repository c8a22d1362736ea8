// What lies under a finger or the pointer.

import { byId, fill } from "./dom.js";
import { pixelsPerMetre, toMetres } from "./geometry.js";
import { describeLesion } from "./lesion_controls.js";
import { describeRow } from "./lists.js";
import { showsMarks } from "./paint_lesions.js";

const TAP_REACH_PX = 10;

/** `field` is the `FieldLayer`, which knows where it drew the names. */
export function setUpPointer(map, state, field) {
  const open = (latLng) => state.set({ selected: subjectAt(map, state, field, latLng) });
  map.on("click", ({ latlng }) => open(latlng));
  map.on("keydown", ({ originalEvent }) => originalEvent.key === "Enter" && open(map.getCenter()));
  const tip = byId("hover");
  map.on("mousemove mouseout movestart click", ({ type, latlng, containerPoint, originalEvent }) => {
    const isHovering = type === "mousemove" && !originalEvent.buttons && matchMedia("(hover: hover)").matches;
    const subject = isHovering && subjectAt(map, state, field, latlng);
    tip.hidden = !subject;
    map.getContainer().classList.toggle("is-over-plot", Boolean(subject));
    if (!subject) return;
    if (subject.lesion >= 0) fill(tip, describeLesion(state, subject.lesion));
    else fill(tip, describeRow(subject.isImage ? state.imageReading : state.reading, subject.row));
    const left = Math.min(containerPoint.x + 14, map.getSize().x - tip.offsetWidth - 4);
    tip.style.translate = `${left}px ${containerPoint.y - tip.offsetHeight - 8}px`;
  });
}

/** From the top down: photo points, names, lesions' rings, plots, and frames' footprints. */
function subjectAt(map, state, field, latLng) {
  const [x, y] = toMetres(latLng);
  const scale = pixelsPerMetre(map.getZoom());
  const reach = TAP_REACH_PX / scale;
  const plots = state.survey.plots.shapes;
  const images = state.showsImages ? state.survey.images?.shapes : null;
  const lesions = showsMarks(state, scale) ? state.survey.lesions : null;
  const lesion = lesions?.at(plots, x, y, reach) ?? -1;
  const candidates = [
    [true, images?.nearest(x, y, reach * 0.8, (row) => images.size(row) === 0)],
    [false, field.rowNamedAt(x, y)],
    [false, lesions?.ownerOf(lesion)],
    [false, state.trial.rows_are_images ? plots.nearestHolding(x, y) : plots.holding(x, y)],
    [false, plots.nearest(x, y, reach, (row) => plots.size(row) < 3 * reach)],
    [true, images?.nearestHolding(x, y)],
  ];
  const [isImage, row] = candidates.find(([, found]) => found >= 0) ?? [];
  if (row === undefined) return null;
  const isItsLesion = !isImage && lesions?.ownerOf(lesion) === row;
  return { row, isImage, wasTapped: true, lesion: isItsLesion ? lesion : -1 };
}
