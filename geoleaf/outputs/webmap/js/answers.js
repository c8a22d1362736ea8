// The four questions at the top of the summary: where, how bad, is it spreading, can I believe it.

import { el } from "./dom.js";
import {
  capitalised,
  counted,
  daysBetween,
  formatDate,
  formatLimit,
  formatNumber,
  formatValue,
  inSentence,
} from "./format.js";
import { compassName } from "./geometry.js";
import { defaultThreshold } from "./state.js";

const FEWEST_FOR_A_TREND = 20;
/** Chi-squared with two degrees of freedom passes this once in a hundred. */
const CLEAR_TREND = 9.2;
const SMALLEST_TREND_R = 0.2;

export function answers(state) {
  const cards = [
    ["How bad?", howBad(state)],
    ["Where?", where(state)],
    ["Spreading?", spreading(state)],
    ["Can I believe it?", credibility(state)],
  ];
  return cards.map(([question, [headline, detail]]) =>
    el(
      "div.answer",
      null,
      el("dt", null, question),
      el("dd", null, el("strong", null, headline), el("span", null, detail)),
    ),
  );
}

function howBad({ reading, trait, trial }) {
  const { ranked } = reading;
  if (ranked.length === 0)
    return ["No values", `No ${trial.noun} has ${reading.bare.length > 0 ? "enough canopy" : "this trait"}.`];
  const limit = defaultThreshold(trait);
  const thin = reading.isLost.filter(Boolean).length;
  const detail = [
    `${trial.noun}s with ${inSentence(trait.label)} ${formatLimit(limit, trait)}.`,
    `Median ${formatValue(reading.median(), trait)}.`,
    thin > 0 && `${formatNumber(thin)} with little or no canopy.`,
  ];
  const share = `${formatNumber(reading.picked(limit).length)} of ${formatNumber(ranked.length)}`;
  return [share, detail.filter(Boolean).join(" ")];
}

function where({ reading, trait, trial }) {
  const { ranked, values } = reading;
  if (ranked.length === 0) return ["Unknown", "Nothing was measured."];
  if (ranked.length > 1 && values[ranked[0]] === values[ranked.at(-1)]) {
    return ["All alike", `Every ${trial.noun} has the same value.`];
  }
  const side = trial.is_diagram ? null : worseSide(reading);
  const names = ranked.slice(0, 3).map((row) => reading.table.shortIds[row]);
  const [worse, worst] = trait.has_direction ? ["worse", "worst"] : ["higher", "highest"];
  if (side) return [capitalised(side), `is the ${worse} side. Start at ${names.join(", ")}.`];
  const first = /^[\d…]/.test(names[0]) ? `${capitalised(trial.noun)} ${names[0]}` : names[0];
  return [
    first,
    ranked.length > 1 ? `is the ${worst}, then ${names.slice(1).join(", ")}.` : "is the only one.",
  ];
}

/** The side towards which plots rank worse, if position explains more of the ranks than chance would. */
function worseSide(reading) {
  const { shapes } = reading.table;
  const rows = reading.ranked.filter((row) => shapes.has(row));
  if (rows.length < FEWEST_FOR_A_TREND) return null;
  const ranks = standardised(midRanks(rows.map((row) => reading.values[row])));
  const [east, north] = [0, 1].map((axis) => standardised(rows.map((row) => shapes.centre(row)[axis])));
  const correlation = (a, b) => meanOf(a.map((value, k) => value * b[k]));
  const [toEast, toNorth] = [east, north].map((places) => -correlation(ranks, places));
  const slant = correlation(east, north) * 0.999;
  const explained = (toEast ** 2 + toNorth ** 2 - 2 * toEast * toNorth * slant) / (1 - slant ** 2);
  const isClear = explained * rows.length > CLEAR_TREND && explained > SMALLEST_TREND_R ** 2;
  return isClear ? compassName(toEast, toNorth) : null;
}

/** Ranks of sorted values. Ties share theirs, or the table's order would pass for a trend. */
function midRanks(sorted) {
  const ranks = new Array(sorted.length);
  for (let start = 0, end = 1; end <= sorted.length; end++) {
    if (sorted[end] === sorted[start]) continue;
    ranks.fill((start + end) / 2, start, end);
    start = end;
  }
  return ranks;
}

function standardised(values) {
  const mean = meanOf(values);
  const spread = Math.sqrt(meanOf(values.map((value) => (value - mean) ** 2)));
  return values.map((value) => (spread > 0.01 ? (value - mean) / spread : 0));
}

/** The mean change in the plots that were measured on both this date and the one before. */
function spreading(state) {
  const { trial, date, survey } = state;
  if (trial.surveys.length === 1) return ["One date only", "Two or more flights would show it."];
  if (date === 0) return ["First date", "Move the date slider on to compare."];
  const trait = state.followed;
  const earlier = trial.surveys[date - 1];
  const [before, now] = [earlier, survey].map((each) => state.readingOf(each.plots, trait));
  const both = now.ranked.filter((row) => now.holds(row) && before.holds(row));
  const newlyLost = before.ranked.filter((row) => now.isLost[row] && !before.isLost[row]).length;
  const lost = newlyLost > 0 ? ` ${formatNumber(newlyLost)} more lost canopy.` : "";
  const since = `since ${formatDate(earlier.date, false)}`;
  if (both.length === 0) return ["Unknown", `No ${trial.noun} can be compared ${since}.${lost}`];
  const change = meanOf(both.map((row) => now.values[row] - before.values[row])) * trait.factor;
  const size = formatNumber(Math.abs(change), Math.max(trait.digits, 1));
  const unit = trait.unit === "%" ? " points" : trait.unit;
  const headline = Number(size) === 0 ? "No change" : `${change > 0 ? "Up" : "Down"} ${size}${unit}`;
  const days = counted(daysBetween(earlier.date, survey.date), "day");
  return [headline, `in mean ${inSentence(trait.label)} over ${days}.${lost}`];
}

function credibility({ survey, trial }) {
  const { flags } = survey.plots;
  const { basis } = survey;
  const isClear = (row) => flags[row].length === 0 && survey.plots.wasSeen(row);
  const clear = flags.filter((_, row) => isClear(row)).length;
  const verb = clear === 1 ? "has" : "have";
  const tally = `${formatNumber(clear)} of ${counted(flags.length, trial.noun)} ${verb} no flag.`;
  if (trial.is_blocked) return ["No", "Do not select on this map: the warning above says why."];
  return trial.simulated ? ["Simulated data", `${basis}. ${tally}`] : [basis, tally];
}

function meanOf(values) {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}
