// The panel's page for one plot, or for one photo or frame.

import { progressCurve } from "./charts.js";
import { closeUp, overlayLink } from "./close_up.js";
import { replicatesOf, rowsWhere } from "./data.js";
import { button, byId, el, fill, pairs, section } from "./dom.js";
import { capitalised, formatDate, formatNumber, formatValue } from "./format.js";
import { lesionsOfPlot } from "./lesion_controls.js";
import { rowList, swatch, verdict } from "./lists.js";
import { flagInWords } from "./summary.js";

const RELATED_ROWS = 6;

export function setUpDetail(map, state) {
  state.watch(["selected", "trait", "date"], () => {
    fill(byId("detail"), state.selected && detailPage(map, state));
  });
}

/** Open the next or the previous plot or image in the trait's order, among those found if a search is on. */
export function stepThrough(state, by) {
  const { selected, selectedReading: reading } = state;
  const isImage = Boolean(selected?.isImage);
  const found = state.found(isImage);
  const order = found && (!selected || found.includes(selected.row)) ? reading.inOrder(found) : reading.order;
  const row = order[selected ? order.indexOf(selected.row) + by : 0];
  if (row !== undefined) state.set({ selected: { row, isImage } });
}

function detailPage(map, state) {
  const { trial, selectedReading: reading } = state;
  const { row, isImage } = state.selected;
  const { table } = reading;
  const isOffMap = !trial.is_diagram && !table.shapes.has(row);
  return [
    detailNavigation(state),
    detailHeading(state, reading, row),
    reading.flags[row].map((flag) => el("p.flag", null, flagInWords(trial, flag))),
    isOffMap && el("p.note.off-map", null, "It has no position, so it is not drawn on the map."),
    !isImage && lesionsOfPlot(map, state, row),
    overlayLink(state, table, row),
    closeUp(state, table, row),
    isImage ? plotsOfImage(state, row) : imagesOfPlot(state, row),
    !isImage && trial.surveys.length > 1 && progress(state, row),
    section("Values", pairs(valuesOf(state, table, row))),
    !isImage && aroundPlot(state, row),
  ];
}

function detailNavigation(state) {
  const step = (by, label) => button("chip", () => stepThrough(state, by), label);
  const back = button("chip.back", () => state.set({ selected: null }), "‹ Back");
  return el("nav.actions", null, back, step(-1, "Previous"), step(1, "Next"));
}

function detailHeading({ selected, survey, trial }, reading, row) {
  const { ranked, table, trait } = reading;
  const noun = capitalised(selected.isImage ? trial.image_noun : trial.noun);
  const date = formatDate(table.dates?.[row] ?? survey.date, false);
  const facts = [(!selected.isImage && trial.genotypes?.[row]) || noun, date];
  const scope = reading.holds(row) ? "" : " of what is left";
  const rank = `${trait.label}${scope}, rank ${formatNumber(reading.rank(row))} of ${formatNumber(ranked.length)}`;
  const figure = el(
    "strong",
    null,
    swatch(reading.colours[row], reading.hatches[row]),
    verdict(reading, row),
  );
  return el(
    "header.detail-heading",
    null,
    el("div", null, el("h2", null, table.ids[row]), el("p", null, facts.filter(Boolean).join(" · "))),
    el("div.figure", null, figure, el("p", null, reading.isRanked(row) && rank)),
  );
}

function progress(state, row) {
  const { trait, chart } = progressCurve(state, row);
  const flags = state.trial.season.flags[row].filter((flag) => !state.reading.flags[row].includes(flag));
  const notes = [
    "Dashed: the median of the trial.",
    ...flags.map((flag) => `In the season: ${flagInWords(state.trial, flag)}`),
  ];
  return section(
    `${trait.label} over the season`,
    chart,
    notes.map((note) => el("p.note", null, note)),
  );
}

function valuesOf({ survey, trial }, table, row) {
  const season = table === survey.plots ? trial.season : null;
  const of = (column, source = table) => source?.value(column, row) ?? Number.NaN;
  const known = (value, words) => !Number.isNaN(value) && words(value);
  const traits = trial.traits.map((trait) => {
    const text = formatValue(of(trait.column, trait.whole_season ? season : table), trait);
    if (trait.column !== "score" || !text) return [trait.label, text];
    const [low, high] = ["score_low", "score_high"].map((column) => formatValue(of(column), trait));
    const basis = survey.is_calibrated ? "" : " (not calibrated)";
    return [trait.label, low && high ? `${text} (90% interval ${low} to ${high})` : text + basis];
  });
  return [
    ...traits,
    ["Relative AUDPC", known(of("raudpc", season), (value) => formatNumber(value, 3))],
    ["Infection rate", known(of("infection_rate", season), (value) => `${formatNumber(value, 3)} a day`)],
    ["AUDPS", known(of("audps", season), (value) => formatNumber(value, 1))],
    ["Area", known(of("area_m2"), (value) => `${formatNumber(value, value < 1 ? 2 : 1)} m²`)],
    ["Share imaged", known(of("coverage"), (value) => `${formatNumber(100 * value)}%`)],
    ["Images", known(of("n_images"), formatNumber)],
    [
      "Spread of severity over them (SD)",
      known(of("severity_sd"), (value) => `${formatNumber(value, 1)} points`),
    ],
  ];
}

function aroundPlot(state, row) {
  const { reading, trial } = state;
  const others = reading.inOrder(replicatesOf(trial, row).filter((other) => other !== row));
  return [
    section(
      "Field book",
      pairs([...trial.fields].map(([name, values]) => [name, values[row]])),
      trial.fields_note && el("p.note", null, trial.fields_note),
    ),
    section("Other replicates", rowList(state, reading, others, RELATED_ROWS)),
  ];
}

function imagesOfPlot(state, row) {
  const { images } = state.survey;
  if (!images) return null;
  const rows = state.imageReading.inOrder(rowsWhere(images.plots, (plots) => plots.includes(row)));
  return section(`Its ${state.trial.image_noun}s`, rowList(state, state.imageReading, rows, RELATED_ROWS));
}

function plotsOfImage(state, row) {
  const rows = state.reading.inOrder(state.survey.images.plots[row]);
  return section(
    rows.length > 1 ? "Its plots" : "Its plot",
    rowList(state, state.reading, rows, RELATED_ROWS),
  );
}
