// The lesions' switch and key, their part of a plot's page, and the one under the pointer.

import { button, byId, el, fill } from "./dom.js";
import { classInWords, counted, formatNumber } from "./format.js";
import { pixelsPerMetre, toLatLng, toMetres } from "./geometry.js";
import { classKeys } from "./legend.js";
import { swatch } from "./lists.js";
import { showsMarks } from "./paint_lesions.js";

const LESION_REACH_PX = 9;

export function setUpLesions(map, state) {
  const [control, keys] = [byId("lesions-switch"), byId("lesion-keys")];
  const follow = () => {
    const isShown = showsMarks(state, pixelsPerMetre(map.getZoom()));
    control.querySelector("span").textContent =
      state.showsLesions && !isShown ? "Lesions: zoom in" : "Lesions";
    control.querySelector("input").checked = state.showsLesions;
    keys.hidden = !isShown || state.view === "classes"; // which has a key of its own
  };
  control.onchange = ({ target }) => state.set({ showsLesions: target.checked });
  state.watch(["date"], () => {
    const { lesions } = state.survey;
    const found = new Set(lesions?.classes);
    const classes = state.trial.classes.filter((_, number) => found.has(number));
    control.hidden = !lesions;
    fill(keys, classKeys(state.trial, classes), lesions?.note && el("p.note", null, lesions.note));
  });
  state.watch(["date", "showsLesions", "view"], follow);
  map.on("zoomend", follow);
}

/** A way to a plot's marks, and the truth about how many of them this file holds. */
export function lesionsOfPlot(map, state, row) {
  const { lesions } = state.survey;
  if (!(lesions?.totals[row] > 0)) return null;
  const [marked, total] = [lesions.marked[row], counted(lesions.totals[row], "lesion")];
  const share = `${marked > 0 ? formatNumber(marked) : "none"} of its ${total}`;
  return el(
    "section.plot-lesions",
    null,
    state.selected.lesion >= 0 && el("p.tapped", null, describeLesion(state, state.selected.lesion)),
    marked > 0 && button("chip", () => showLesions(map, state, row), "Show its lesions"),
    marked < lesions.totals[row] && el("p.note", null, `To stay small, this file marks ${share}.`),
  );
}

/** The marked lesion under a point, or -1. */
export function lesionAt(map, state, latLng) {
  const scale = pixelsPerMetre(map.getZoom());
  if (!showsMarks(state, scale)) return -1;
  const { lesions, plots } = state.survey;
  const [[x, y], reach] = [toMetres(latLng), LESION_REACH_PX / scale];
  const distance = (lesion) => Math.hypot(lesions.xy[2 * lesion] - x, lesions.xy[2 * lesion + 1] - y);
  const near = lesions.within(plots.shapes, x - reach, y - reach, x + reach, y + reach);
  return near.sort((a, b) => distance(a) - distance(b))[0] ?? -1;
}

export function describeLesion({ survey: { lesions }, trial }, lesion) {
  const [name, colour] = trial.classes[lesions.classes[lesion]];
  const [area, confidence] = [lesions.area_mm2[lesion], lesions.confidence[lesion]];
  const facts = [
    area !== null && `${formatNumber(area, area < 10 ? 2 : 0)} mm²`,
    confidence !== null && `confidence ${formatNumber(confidence, 2)}`,
  ];
  return [
    swatch(colour),
    el("span.name", null, classInWords(name)),
    el("span.value", null, facts.filter(Boolean).join(", ")),
  ];
}

/** The whole plot if its marks show at that scale, and otherwise one of them and those round it. */
function showLesions(map, state, row) {
  const { lesions, plots } = state.survey;
  const [west, south, east, north] = plots.shapes.box(row);
  const { x, y } = map.getSize();
  const [whole, least] = [
    0.8 * Math.min(x / (east - west), y / (north - south)),
    lesions.leastScale(plots.shapes),
  ];
  const middle = lesions.firsts[row] + (lesions.marked[row] >> 1);
  const centre = whole >= least ? plots.shapes.centre(row) : lesions.place(middle);
  map.setView(toLatLng(centre), Math.log2(Math.max(whole, least) / pixelsPerMetre(0)), { animate: false });
  state.set({ showsLesions: true });
}
