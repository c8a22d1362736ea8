// Drawing lesions as rings, through which the imagery shows. See paint_backdrop.js for what a `view` is.

import { plural } from "./format.js";
import { groupedBy, LIT, rowsInView } from "./paint_shapes.js";

const LEAST_RING_PX = 3.5;
const RING_GAP_PX = 2;
const RINGS_PER_PATH = 64;
const MOST_NOTICES = 200;

/** Whether marks are on the map at a scale, in CSS pixels to a Web Mercator metre. */
export function showsMarks({ survey, showsLesions }, scale) {
  return Boolean(
    showsLesions && survey.lesions && scale >= 0.999 * survey.lesions.leastScale(survey.plots.shapes),
  );
}

export function paintLesions(context, view, state) {
  const { west, north, scale, density } = view;
  if (!showsMarks(state, scale / density)) return;
  const { lesions, plots } = state.survey;
  const inView = lesions.within(
    plots.shapes,
    west,
    north - view.height / scale,
    west + view.width / scale,
    north,
  );
  for (const [colour, group] of groupedBy(inView, (k) => state.trial.classes[lesions.classes[k]][1])) {
    for (let start = 0; start < group.length; start += RINGS_PER_PATH) {
      context.beginPath();
      for (const lesion of group.slice(start, start + RINGS_PER_PATH))
        traceRing(context, view, lesions, lesion);
      Object.assign(context, { strokeStyle: "#10151a", lineWidth: 3.6 * density }).stroke();
      Object.assign(context, { strokeStyle: colour, lineWidth: 2 * density }).stroke();
    }
  }
  if (state.selected?.lesion >= 0) {
    context.beginPath();
    traceRing(context, view, lesions, state.selected.lesion, 3 * RING_GAP_PX);
    Object.assign(context, { strokeStyle: "#10151a", lineWidth: 5 * density }).stroke();
    Object.assign(context, { strokeStyle: LIT, lineWidth: 3 * density }).stroke();
  }
  paintNotices(context, view, state.survey, plural(state.trial.lesion_noun));
}

function traceRing(context, { west, north, scale, density }, lesions, lesion, furtherPx = 0) {
  const [x, y] = lesions.place(lesion);
  const radius =
    Math.max(lesions.radius(lesion) * scale + RING_GAP_PX * density, LEAST_RING_PX * density) +
    furtherPx * density;
  context.moveTo((x - west) * scale + radius, (north - y) * scale);
  context.arc((x - west) * scale, (north - y) * scale, radius, 0, 2 * Math.PI);
}

/** A plot whose lesions were left out of the file says so, or it would pass for a clean one. */
function paintNotices(context, view, { lesions, plots: { shapes } }, noun) {
  const unmarked = shapes.located.filter((row) => lesions.marked[row] === 0 && lesions.totals[row] > 0);
  const line = 14 * view.density;
  context.font = `600 ${11 * view.density}px system-ui, sans-serif`;
  Object.assign(context, {
    textAlign: "center",
    fillStyle: "#fff",
    strokeStyle: "#10151a",
    lineJoin: "round",
  });
  context.lineWidth = 3 * view.density;
  for (const row of rowsInView(shapes, unmarked, view).slice(0, MOST_NOTICES)) {
    const [x, y] = shapes.centre(row);
    for (const [k, words] of [noun, "not marked"].entries()) {
      const place = [(x - view.west) * view.scale, (view.north - y) * view.scale + (k + 1.5) * line];
      context.strokeText(words, ...place);
      context.fillText(words, ...place);
    }
  }
}
