// Rows of plots that can be tapped, as the summary, the search and the details all show them.

import { button, el } from "./dom.js";
import { formatNumber, formatValue } from "./format.js";

const MORE_ROWS = 50;

export function swatch(colour, hatch) {
  const mark = el(hatch ? "span.swatch.hatched" : "span.swatch", { style: { backgroundColor: colour } });
  if (hatch) mark.style.setProperty("--hatch", hatch);
  return mark;
}

/** A row's value in words. A stripped plot never shows a number that could read as healthy. */
export function verdict(reading, row) {
  if (reading.holds(row)) return formatValue(reading.values[row], reading.trait);
  if (reading.isSpotless(row)) return "No lesions";
  if (!reading.isLost[row]) return "Not measured";
  return reading.flags[row].includes("no_canopy") ? "No canopy" : "Low cover";
}

export function describeRow(reading, row) {
  const { trial, table } = reading;
  return [
    swatch(reading.colours[row], reading.hatches[row]),
    el("span.name", null, table.ids[row]),
    el("span.aside", null, table.ids === trial.ids && trial.genotypes?.[row]),
    el("span.value", null, verdict(reading, row)),
  ];
}

/** The first rows, and a button for more. */
export function rowList(state, reading, rows, first) {
  const isImage = reading.table !== state.survey.plots;
  const open = (row) => () => state.set({ selected: { row, isImage } });
  const item = (row) => el("li", null, button("row", open(row), describeRow(reading, row)));
  const list = el("ol.rows");
  const more = button("more", () => {
    const next = list.children.length;
    extend(MORE_ROWS);
    list.children[next].firstChild.focus();
  });
  const extend = (count) => {
    list.append(...rows.slice(list.children.length, list.children.length + count).map(item));
    more.hidden = list.children.length === rows.length;
    more.textContent = `${formatNumber(rows.length - list.children.length)} more`;
  };
  extend(first);
  return rows.length > 0 && el("div", null, list, more);
}
