// The lesions' switch and key, and their part of a plot's page.

import { button, byId, el, fill } from "./dom.js";
import { capitalised, classInWords, counted, formatNumber, plural } from "./format.js";
import { pixelsPerMetre, toLatLng } from "./geometry.js";
import { classKeys } from "./legend.js";
import { swatch } from "./lists.js";
import { showsMarks } from "./paint_lesions.js";

export function setUpLesions(map, state) {
  const control = byId("lesions-switch");
  const keys = byId("lesion-keys");
  const name = capitalised(plural(state.trial.lesion_noun));
  const follow = () => {
    const isShown = showsMarks(state, pixelsPerMetre(map.getZoom()));
    control.querySelector("span").textContent = state.showsLesions && !isShown ? `${name}: zoom in` : name;
    control.querySelector("input").checked = state.showsLesions;
    keys.classList.toggle("is-idle", !isShown || state.view === "classes"); // which has a key of its own
  };
  control.onchange = ({ target }) => state.set({ showsLesions: target.checked });
  state.watch(["date"], () => {
    const { lesions } = state.survey;
    const found = new Set(lesions?.classes);
    const classes = state.trial.classes.filter((_, number) => found.has(number));
    control.hidden = !lesions;
    keys.hidden = !lesions;
    fill(keys, classKeys(state.trial, classes), lesions?.note && el("p.note", null, lesions.note));
  });
  state.watch(["date", "showsLesions", "view"], follow);
  map.on("zoomend", follow);
}

/** A way to a plot's marks, and the truth about how many of them this file holds. */
export function lesionsOfPlot(map, state, row) {
  const { lesions } = state.survey;
  if (!(lesions?.totals[row] > 0)) return null;
  const noun = state.trial.lesion_noun;
  const marked = lesions.marked[row];
  const total = counted(lesions.totals[row], noun);
  const share = `${marked > 0 ? formatNumber(marked) : "none"} of its ${total}`;
  return el(
    "section.plot-lesions",
    null,
    state.selected.lesion >= 0 && el("p.tapped", null, describeLesion(state, state.selected.lesion)),
    marked > 0 && button("chip", () => showLesions(map, state, row), `Show its ${plural(noun)}`),
    marked < lesions.totals[row] && el("p.note", null, `To stay small, this file marks ${share}.`),
  );
}

export function describeLesion({ survey: { lesions }, trial }, lesion) {
  const [name, colour] = trial.classes[lesions.classes[lesion]];
  const area = lesions.area_mm2[lesion];
  const confidence = lesions.confidence[lesion];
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
  const whole = 0.8 * Math.min(x / (east - west), y / (north - south));
  const least = lesions.leastScale(plots.shapes);
  const middle = lesions.firsts[row] + (lesions.marked[row] >> 1);
  const centre = whole >= least ? plots.shapes.centre(row) : lesions.place(middle);
  map.setView(toLatLng(centre), Math.log2(Math.max(whole, least) / pixelsPerMetre(0)), { animate: false });
  state.set({ showsLesions: true });
}
