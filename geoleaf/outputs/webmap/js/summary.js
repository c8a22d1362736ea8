// The summary page of the panel: the answers, the histogram with its threshold, and the worst plots.

import { answers } from "./answers.js";
import { binsOf, histogram } from "./charts.js";
import { byId, el, fill, section } from "./dom.js";
import { counted, formatLimit, formatNumber, inSentence } from "./format.js";
import { rowList } from "./lists.js";
import { downloadVisitList } from "./visit_list.js";

const WORST_ROWS = 8;
const LOST_ROWS = 4;
const THRESHOLD_STEPS_PER_BIN = 5;

export function setUpSummary(state) {
  const { trial } = state;
  Object.assign(byId("thinning"), { textContent: trial.thinning_note, hidden: !trial.thinning_note });
  for (const each of document.querySelectorAll("[data-noun]")) each.textContent = trial.noun;
  state.watch(["trait", "date"], () => {
    fill(byId("answers"), answers(state));
    fill(byId("worst"), worstLists(state));
    fill(byId("about"), about(state));
  });
  setUpThreshold(state);
}

function setUpThreshold(state) {
  const slider = byId("threshold");
  const marks = byId("only-picked");
  slider.oninput = () => state.set({ threshold: slider.valueAsNumber, marksPicked: true });
  marks.onchange = () => state.set({ marksPicked: marks.checked });
  byId("download").onclick = () => downloadVisitList(state);
  state.watch(["trait"], () => {
    const { low, high, width } = binsOf(state.trait);
    const step = Number((width / THRESHOLD_STEPS_PER_BIN).toPrecision(6));
    Object.assign(slider, { min: low, max: high, step, value: state.threshold });
  });
  state.watch(["threshold", "date", "marksPicked"], () => {
    marks.checked = state.marksPicked;
    slider.setAttribute("aria-valuetext", formatLimit(state.threshold, state.trait));
    fill(byId("histogram"), histogram(state.reading, state.threshold));
    fill(byId("picked"), pickedInWords(state));
    byId("download").disabled = state.picked.length === 0;
  });
}

function pickedInWords(state) {
  const { reading, trait, trial, picked } = state;
  const lost = reading.lost.length;
  const parts = [
    `${formatNumber(picked.length - lost)} with ${inSentence(trait.label)}`,
    ` of ${formatLimit(state.threshold, state.trait)}`,
    lost > 0 && `, and ${formatNumber(lost)} with little or no canopy`,
    reading.unmeasured.length > 0 && `. ${formatNumber(reading.unmeasured.length)} could not be judged`,
  ];
  return [el("strong", null, `${counted(picked.length, trial.noun)} to visit: `), ...parts, "."];
}

function worstLists(state) {
  const { reading, trial } = state;
  const standing = reading.measured.filter((row) => !reading.isLost[row]);
  const { images } = state.survey;
  const strays = images && state.imageReading.ranked.filter((row) => images.plots[row] < 0);
  return [
    section("Little or no canopy", rowList(state, reading, reading.lost, LOST_ROWS)),
    section(`Worst ${trial.noun}s`, rowList(state, reading, standing, WORST_ROWS)),
    section(state.trait.no_value, rowList(state, reading, reading.unmeasured, LOST_ROWS)),
    images &&
      section(`${trial.image_noun}s with no plot`, rowList(state, state.imageReading, strays, LOST_ROWS)),
  ];
}

function about({ survey, trait, trial }) {
  const tally = new Map();
  for (const flag of survey.plots.flags.flat()) tally.set(flag, (tally.get(flag) ?? 0) + 1);
  const flagged = [...tally].map(
    ([flag, count]) => `${counted(count, trial.noun)}: ${flagInWords(trial, flag)}`,
  );
  const bullets = (items) => items.length > 0 && el("ul", null, ...items.map((item) => el("li", null, item)));
  return [
    el("h2", null, "What was measured"),
    trial.simulated && el("p", null, "This trial is simulated. It is not a real field."),
    el("p", null, el("strong", null, `${trait.label}. `), `${trait.meaning}.`),
    !trait.has_top &&
      el("p", null, "It has no upper end, so its colours are scaled to this map's highest value."),
    el("p", null, `${survey.model_line} ${trial.measures} ${survey.score_line}`),
    survey.lesions?.note && el("p", null, survey.lesions.note),
    bullets(flagged),
    trial.limits.length > 0 &&
      el("details", null, el("summary", null, "The model's limits"), bullets(trial.limits)),
  ];
}

export function flagInWords(trial, flag) {
  return trial.flags.get(flag) ?? flag.replaceAll("_", " ");
}
