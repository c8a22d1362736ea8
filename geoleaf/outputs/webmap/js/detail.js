// The panel's page for one plot, or for one photo or frame.

import { progressCurve } from "./charts.js";
import { replicatesOf, rowsWhere } from "./data.js";
import { button, byId, el, fill, pairs, section } from "./dom.js";
import { capitalised, counted, formatDate, formatLength, formatNumber, formatValue } from "./format.js";
import { classKeys } from "./legend.js";
import { lesionsOfPlot } from "./lesion_controls.js";
import { rowList, swatch, verdict } from "./lists.js";
import { flagInWords } from "./summary.js";

const RELATED_ROWS = 6;

export function setUpDetail(map, state) {
  state.watch(["selected", "trait", "date"], () => {
    fill(byId("detail"), state.selected && detailPage(map, state));
  });
}

/** Open the next or the previous plot in order of concern, among those found if a search is on. */
export function stepThrough(state, by) {
  const found = state.found?.length > 0 ? new Set(state.found) : null;
  const order = state.reading.ranked.filter((each) => !found || found.has(each));
  const now = state.selected && !state.selected.isImage ? order.indexOf(state.selected.row) : -1;
  const row = order[now < 0 ? 0 : now + by];
  if (row !== undefined) state.set({ selected: { row, isImage: false } });
}

function detailPage(map, state) {
  const { trial } = state;
  const { row, isImage } = state.selected;
  const reading = isImage ? state.imageReading : state.reading;
  return [
    detailNavigation(state, isImage),
    detailHeading(state, reading, row),
    reading.flags[row].map((flag) => el("p.flag", null, flagInWords(trial, flag))),
    !isImage && lesionsOfPlot(map, state, row),
    closeUp(state, reading.table, row),
    !isImage && trial.surveys.length > 1 && progress(state, row),
    section("Values", pairs(valuesOf(state, reading.table, row))),
    isImage ? plotOfImage(state, row) : aroundPlot(state, row),
  ];
}

function detailNavigation(state, isImage) {
  const step = (by, label) => !isImage && button("chip", () => stepThrough(state, by), label);
  const back = button("chip.back", () => state.set({ selected: null }), "‹ Back");
  return el("nav.actions", null, back, step(-1, "Previous"), step(1, "Next"));
}

function detailHeading({ selected, survey, trial }, reading, row) {
  const { measured, trait, values } = reading;
  const noun = capitalised(selected.isImage ? trial.image_noun : trial.noun);
  const facts = [(!selected.isImage && trial.genotypes?.[row]) || noun, formatDate(survey.date, false)];
  const place = measured.findIndex((other) => values[other] === values[row]) + 1;
  const rank = `${trait.label}, rank ${formatNumber(place)} of ${formatNumber(measured.length)}`;
  const remains = Number.isNaN(values[row]) ? "" : `${formatValue(values[row], trait)} on what is left`;
  const figure = el(
    "strong",
    null,
    swatch(reading.colours[row], reading.hatches[row]),
    verdict(reading, row),
  );
  return el(
    "header.detail-heading",
    null,
    el("div", null, el("h2", null, reading.table.ids[row]), el("p", null, facts.filter(Boolean).join(" · "))),
    el("div.figure", null, figure, el("p", null, reading.holds(row) ? rank : remains)),
  );
}

function closeUp({ selected, survey, trial }, table, row) {
  const crop = table.crops.get(table.ids[row]);
  if (!crop) {
    const wasCut = table.crops.size > 0 && !selected.isImage && table.wasSeen(row);
    const kept = `${trial.finds_objects ? "" : "the worst "}${counted(table.crops.size, trial.noun)}${survey.date && " of this date"}`;
    return wasCut && el("p.note", null, `No close-up: to stay small, this file keeps those of ${kept}.`);
  }
  const caption = el("figcaption", null, "Worst spot");
  const picture = el("img", { src: crop.imagery, alt: "The worst spot" });
  const classes = el("img.classified", { src: crop.classes, alt: "The same spot, classified" });
  classes.onload = () => {
    const acrossM = (classes.naturalWidth * table.value("gsd_mm", row)) / 1000;
    if (acrossM > 0) caption.append(`, ${formatLength(acrossM)} wide`);
  };
  const beside = el("figure", null, classes, el("figcaption", null, "As the model saw it"));
  return el(
    "section",
    null,
    el("div.close-up", null, el("figure", null, picture, caption), beside),
    classKeys(trial),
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
  const { reading, survey, trial } = state;
  const others = replicatesOf(trial, row).filter((other) => other !== row);
  const seenIn = survey.images && rowsWhere(survey.images.plots, (plot) => plot === row);
  return [
    section("Field book", pairs([...trial.fields].map(([name, values]) => [name, values[row]]))),
    section("Other replicates", rowList(state, reading, others, RELATED_ROWS)),
    seenIn && section(`${trial.image_noun}s`, rowList(state, state.imageReading, seenIn, RELATED_ROWS)),
  ];
}

function plotOfImage(state, row) {
  const plot = state.survey.images.plots[row];
  return plot >= 0 && section("Plot", rowList(state, state.reading, [plot], 1));
}
