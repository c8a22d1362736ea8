// The histogram and the progress curve, as SVG.

import { svgEl } from "./dom.js";
import { counted, daysBetween, formatBreak, formatDate, formatValue } from "./format.js";
import { colourOf } from "./reading.js";

const CHART_WIDTH = 340;
const MOST_BINS = 20;

/** Equal bins whose edges fall on the ramp's breaks, so that each has one colour. */
export function binsOf({ breaks }) {
  const [low, high] = [breaks[0], breaks.at(-1)];
  const narrowest = Math.min(...breaks.slice(1).map((limit, k) => limit - breaks[k]));
  const fewest = Math.min(Math.round((high - low) / narrowest), 2 * MOST_BINS);
  const count = fewest * Math.max(1, Math.floor(MOST_BINS / fewest));
  return { low, high, count, width: (high - low) / count };
}

export function histogram(reading, threshold) {
  const { trait, trial } = reading;
  const { low, high, count, width } = binsOf(trait);
  const counts = new Array(count).fill(0);
  for (const row of reading.ranked) {
    counts[Math.min(Math.max(Math.floor((reading.values[row] - low) / width + 1e-9), 0), count - 1)]++;
  }
  const [top, base] = [14, 78];
  const x = (value) => ((value - low) / (high - low)) * CHART_WIDTH;
  const tallest = Math.max(...counts, 1);
  const bars = counts.map((plots, k) => {
    const [start, middle, end] = [0, 0.5, 1].map((part) => low + (k + part) * width);
    const height = Math.max(2, (plots / tallest) * (base - top));
    const place = { x: x(start) + 1, y: base - height, width: x(end) - x(start) - 2, height };
    const range = `${formatBreak(start, trait)} to ${formatBreak(end, trait)}${trait.unit}`;
    const title = svgEl("title", {}, `${range}: ${counted(plots, trial.noun)}`);
    return plots > 0 && svgEl("rect", { ...place, class: "bar", fill: colourOf(middle, trait) }, title);
  });
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((part) => {
    const value = low + part * (high - low);
    return chartText(x(value), base + 14, "middle", formatBreak(value, trait));
  });
  const [from, to] = trait.high_is_bad ? [x(threshold), CHART_WIDTH] : [0, x(threshold)];
  const peak = x(low + (counts.indexOf(tallest) + 0.5) * width);
  return chartFrame(
    base + 18,
    `Histogram of ${trait.label}`,
    svgEl("rect", { class: "zone", x: from, y: 0, width: Math.max(0, to - from), height: base }),
    bars,
    reading.ranked.length > 0 && chartText(peak, top - 4, "middle", tallest.toLocaleString("en")),
    svgEl("path", { class: "axis", d: `M0 ${base}H${CHART_WIDTH}` }),
    svgEl("path", { class: "cut", d: `M${x(threshold)} 0V${base}` }),
    ticks,
  );
}

/** One plot over the season, against the median of the trial. A missing date is a gap in the line. */
export function progressCurve(state, row) {
  const { trial } = state;
  const trait = state.followed;
  const readings = trial.surveys.map((survey) => state.readingOf(survey.plots, trait));
  const days = trial.surveys.map((survey) => daysBetween(trial.surveys[0].date, survey.date));
  const [low, high] = [trait.breaks[0], trait.breaks.at(-1)];
  const [left, right, top, base] = [30, CHART_WIDTH - 14, 10, 104];
  const x = (date) => left + (days[date] / Math.max(days.at(-1), 1)) * (right - left);
  const y = (value) => base - Math.min(Math.max((value - low) / (high - low), 0), 1) * (base - top);
  const line = (className, values) => {
    const step = (value, date) =>
      `${date > 0 && !Number.isNaN(values[date - 1]) ? "L" : "M"}${x(date)} ${y(value)}`;
    const steps = values.map((value, date) => (Number.isNaN(value) ? "" : step(value, date)));
    return svgEl("path", { class: className, d: steps.join("") });
  };
  const values = readings.map((reading) => (reading.holds(row) ? reading.values[row] : Number.NaN));
  const dots = readings.map((reading, date) => {
    // Lost canopy with no usable value is drawn at the worst end, never at the healthy one.
    const value = reading.holds(row) ? values[date] : trait.high_is_bad ? high : low;
    const words = reading.holds(row) ? formatValue(value, trait) : "little or no canopy";
    const title = svgEl("title", {}, `${formatDate(trial.surveys[date].date)}: ${words}`);
    const place = { cx: x(date), cy: y(value), r: date === state.date ? 6 : 4, fill: reading.colours[row] };
    return (reading.holds(row) || reading.isLost[row]) && svgEl("circle", { ...place, class: "dot" }, title);
  });
  const grid = [low, (low + high) / 2, high].map((value) => [
    svgEl("path", { class: "grid", d: `M${left} ${y(value)}H${right}` }),
    chartText(left - 9, y(value) + 4, "end", formatBreak(value, trait)),
  ]);
  const dateText = (date, anchor) =>
    chartText(x(date), base + 18, anchor, formatDate(trial.surveys[date].date, false));
  const medians = readings.map((reading) => reading.median());
  const parts = [grid, line("median", medians), line("curve", values), dots];
  const ends = [dateText(0, "start"), dateText(days.length - 1, "end")];
  return { trait, chart: chartFrame(base + 22, `${trait.label} by date`, parts, ends) };
}

function chartFrame(height, label, ...parts) {
  const viewBox = `0 0 ${CHART_WIDTH} ${height}`;
  return svgEl("svg", { class: "chart", viewBox, role: "img", "aria-label": label }, ...parts);
}

function chartText(x, y, anchor, text) {
  return svgEl("text", { x, y, "text-anchor": anchor }, text);
}
