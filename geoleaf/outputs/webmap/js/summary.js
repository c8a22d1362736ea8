// The summary page of the panel: the answers, the histogram with its threshold, and the worst plots.

import { answers } from "./answers.js";
import { binsOf, histogram } from "./charts.js";
import { byId, el, fill, section } from "./dom.js";
import { counted, formatLimit, formatNumber, inSentence } from "./format.js";
import { rowList } from "./lists.js";
import { downloadVisitList } from "./visit_list.js";

const WORST_ROWS = 8;
const OTHER_ROWS = 4;
const THRESHOLD_STEPS_PER_BIN = 5;

export function setUpSummary(state) {
  const { trial } = state;
  Object.assign(byId("thinning"), { textContent: trial.thinning_note, hidden: !trial.thinning_note });
  for (const each of document.querySelectorAll("[data-noun]")) each.textContent = trial.noun;
  state.watch(["trait", "date"], () => {
    fill(byId("answers"), answers(state));
    fill(byId("worst"), worstLists(state));
    fill(byId("others"), otherLists(state));
    fill(byId("off-map"), offMapInWords(state));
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
    Object.assign(slider, { min: low, max: high, step });
  });
  state.watch(["threshold", "date", "marksPicked"], () => {
    slider.value = state.threshold;
    marks.checked = state.marksPicked;
    slider.setAttribute("aria-valuetext", formatLimit(state.threshold, state.trait));
    fill(byId("histogram"), histogram(state.reading, state.threshold));
    fill(byId("picked"), pickedInWords(state));
    byId("download").disabled = state.picked.length === 0;
  });
}

function pickedInWords(state) {
  const { reading, trait, trial, picked } = state;
  const chosen = new Set(picked);
  const passedOver = reading.isLost.filter(
    (isLost, row) => isLost && !chosen.has(row) && !reading.holds(row),
  );
  const caution = trial.noun === "cell" ? "may be tracks or margins" : "may be worse than this trait says";
  return [
    el("strong", null, `${counted(picked.length, trial.noun)} to visit`),
    `, with ${inSentence(trait.label)} of ${formatLimit(state.threshold, trait)}.`,
    passedOver.length > 0 &&
      ` Left out: ${formatNumber(passedOver.length)} with little or no canopy, which ${caution}.`,
    reading.unmeasured.length > 0 && ` ${formatNumber(reading.unmeasured.length)} could not be judged.`,
  ];
}

function worstLists(state) {
  const { reading, trial } = state;
  const list = (each, noun, first) => {
    const measure = each.trait === state.trait ? "" : `, by ${inSentence(each.trait.label)}`;
    const heading = `${each.trait.has_direction ? "Worst" : "Highest"} ${noun}s${measure}`;
    return section(heading, rowList(state, each, each.ranked, first));
  };
  return [
    list(reading, trial.noun, WORST_ROWS),
    state.survey.images && list(state.imageReading, trial.image_noun, OTHER_ROWS),
  ];
}

/** The rows that the ranking, the plots or the map do not show. */
function otherLists(state) {
  const { reading, trial } = state;
  const { images } = state.survey;
  const list = (heading, each, rows) => section(heading, rowList(state, each, rows, OTHER_ROWS));
  const strays = images && state.imageReading.order.filter((row) => images.plots[row].length === 0);
  return [
    list("Little or no canopy", reading, reading.bare),
    list(state.trait.no_value, reading, reading.unmeasured),
    images && list(`${trial.image_noun}s with no plot`, state.imageReading, strays),
    offMap(state).map(({ noun, reading: each, rows }) => list(`${noun}s with no position`, each, rows)),
  ];
}

function offMapInWords(state) {
  const counts = offMap(state).map(({ noun, rows }) => counted(rows.length, noun));
  return (
    counts.length > 0 &&
    `Not on the map, for lack of a position: ${counts.join(" and ")}. See the lists below.`
  );
}

/** The plots, and the images, that the map cannot draw. */
function offMap(state) {
  const { survey, trial } = state;
  if (trial.is_diagram) return [];
  const tables = [[trial.noun, state.reading], survey.images && [trial.image_noun, state.imageReading]];
  return tables
    .filter(Boolean)
    .map(([noun, reading]) => ({
      noun,
      reading,
      rows: reading.order.filter((row) => !reading.table.shapes.has(row)),
    }))
    .filter(({ rows }) => rows.length > 0);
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
    !trait.has_direction && el("p", null, "Neither end of it is known to be better. Darker is higher."),
    !trait.has_top && el("p", null, "It has no fixed ends, so its colours are scaled to this map's values."),
    el("p", null, `${survey.model_line} ${trial.measures} ${survey.score_line}`),
    survey.imagery_line && el("p", null, survey.imagery_line),
    survey.lesions?.note && el("p", null, survey.lesions.note),
    bullets(flagged),
    trial.limits.length > 0 &&
      el("details", null, el("summary", null, "The model's limits"), bullets(trial.limits)),
  ];
}

export function flagInWords(trial, flag) {
  return trial.flags.get(flag) ?? flag.replaceAll("_", " ");
}
