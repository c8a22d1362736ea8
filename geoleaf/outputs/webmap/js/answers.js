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
    el("div.answer", null, el("dt", null, question), el("dd", null, el("strong", null, headline), detail)),
  );
}

/** The rows that the answers speak of, worst first. A grid's bare cells are mostly tracks and margins. */
function judgedRows(reading) {
  const rows = reading.ranked.slice(0, reading.rows.length - reading.unmeasured.length);
  const standing = rows.slice(reading.lost.length);
  return reading.trial.noun === "cell" && standing.length > 0 ? standing : rows;
}

function howBad({ reading, trait, trial }) {
  const rows = judgedRows(reading);
  if (rows.length === 0) return ["No values", `No ${trial.noun} has this trait.`];
  const limit = defaultThreshold(trait);
  const bad = rows.filter((row) => reading.isLost[row] || reading.reaches(reading.values[row], limit));
  const countsLost = reading.isLost[rows[0]];
  const orLost = countsLost ? ", or little canopy" : "";
  const median = formatValue(reading.median(), trait);
  const detail = [
    `${trial.noun}s with ${inSentence(trait.label)} ${formatLimit(limit, trait)}${orLost}.`,
    reading.lost.length > 0 && !countsLost
      ? `${formatNumber(reading.lost.length)} others have little canopy.`
      : median && `Median ${median}.`,
  ];
  return [`${formatNumber(bad.length)} of ${formatNumber(rows.length)}`, detail.join(" ").trim()];
}

function where({ reading, trial }) {
  const rows = judgedRows(reading);
  if (rows.length === 0) return ["Unknown", "Nothing was measured."];
  const [best, worst] = [reading.measured.at(-1), reading.measured[0]].map((row) => reading.values[row]);
  if (!reading.isLost[rows[0]] && rows.length > 1 && best === worst) {
    return ["All alike", `Every ${trial.noun} has the same value.`];
  }
  const side = trial.is_diagram ? null : worseSide(reading, rows);
  const names = (start) => rows.slice(start, 3).map((row) => trial.ids[row]);
  if (side) return [capitalised(side), `is the worse side. Start at ${names(0).join(", ")}.`];
  const first = /^\d/.test(names(0)[0]) ? `${capitalised(trial.noun)} ${names(0)[0]}` : names(0)[0];
  return [first, rows.length > 1 ? `is the worst, then ${names(1).join(", ")}.` : "is the only one."];
}

/** The side towards which plots rank worse, if position explains more of the ranks than chance would. */
function worseSide(reading, rankedRows) {
  const { shapes } = reading.table;
  const rows = rankedRows.filter((row) => shapes.has(row));
  if (rows.length < FEWEST_FOR_A_TREND) return null;
  const ranks = standardised(midRanks(rows.map((row) => (reading.isLost[row] ? null : reading.values[row]))));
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
  const both = now.measured.filter((row) => before.holds(row));
  const newlyLost = now.lost.filter((row) => before.holds(row) && !before.isLost[row]).length;
  const lost = newlyLost > 0 ? ` ${formatNumber(newlyLost)} more lost canopy.` : "";
  const since = `since ${formatDate(earlier.date, false)}`;
  if (both.length === 0) return ["Unknown", `No ${trial.noun} can be compared ${since}.${lost}`];
  const change = meanOf(both.map((row) => now.values[row] - before.values[row])) * trait.factor;
  const size = formatNumber(Math.abs(change), 1);
  const unit = trait.unit === "%" ? " points" : trait.unit;
  const headline = size === "0.0" ? "No change" : `${change > 0 ? "Up" : "Down"} ${size}${unit}`;
  const days = counted(daysBetween(earlier.date, survey.date), "day");
  return [headline, `in mean ${inSentence(trait.label)} over ${days}.${lost}`];
}

function credibility({ survey, trial }) {
  const { flags } = survey.plots;
  const { basis } = survey;
  const isClear = (row) => flags[row].length === 0 && survey.plots.wasSeen(row);
  const clear = flags.filter((_, row) => isClear(row)).length;
  const tally = `${formatNumber(clear)} of ${counted(flags.length, trial.noun)} have no flag.`;
  return trial.simulated ? ["Simulated data", `${basis}. ${tally}`] : [basis, tally];
}

function meanOf(values) {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}
