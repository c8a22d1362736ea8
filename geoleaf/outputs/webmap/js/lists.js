// Rows of plots that can be tapped, as the summary, the search and the details all show them.

import { button, el } from "./dom.js";
import { capitalised, formatNumber, formatValue, plural } from "./format.js";

const MORE_ROWS = 50;
const LONGEST_UNBROKEN = 12;

export function swatch(colour, hatch) {
  const mark = el(hatch ? "span.swatch.hatched" : "span.swatch", { style: { backgroundColor: colour } });
  if (hatch) mark.style.setProperty("--hatch", hatch);
  return mark;
}

/** A row's value, or why it has none. */
export function verdict(reading, row) {
  if (reading.isRanked(row)) return formatValue(reading.values[row], reading.trait);
  if (reading.isSpotless(row)) return `No ${plural(reading.trial.lesion_noun)}`;
  return reading.isLost[row] ? capitalised(canopyLoss(reading, row)) : "Not measured";
}

function canopyLoss(reading, row) {
  return reading.flags[row].includes("no_canopy") ? "no canopy" : "low cover";
}

/** `aside` is the text beside the name: the genotype, unless it is given. */
export function describeRow(reading, row, aside) {
  const { trial, table } = reading;
  return [
    swatch(reading.colours[row], reading.hatches[row]),
    el(table.ids[row].length > LONGEST_UNBROKEN ? "span.name.long" : "span.name", null, table.ids[row]),
    el("span.aside", null, aside ?? (table.ids === trial.ids && trial.genotypes?.[row])),
    reading.isLost[row] && reading.isRanked(row) && el("span.thin", null, canopyLoss(reading, row)),
    el("span.value", null, verdict(reading, row)),
  ];
}

/** The first rows, and a button for more. `asideOf` may give each row's text beside its name. */
export function rowList(state, reading, rows, first, asideOf) {
  const isImage = reading.table !== state.survey.plots;
  const open = (row) => () => state.set({ selected: { row, isImage } });
  const item = (row) => el("li", null, button("row", open(row), describeRow(reading, row, asideOf?.(row))));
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
