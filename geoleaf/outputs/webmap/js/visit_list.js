// The plots to visit, as a CSV file that is safe to open in a spreadsheet.

import { el } from "./dom.js";
import { toLatLng } from "./geometry.js";

/** Where a spreadsheet may begin a cell, whichever separator it assumes, and then see a formula. */
const FORMULA_START = /(^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])/g;
const PLAIN_NUMBER = /^[+-]?\d+(\.\d+)?$/;
const BYTE_ORDER_MARK = "\ufeff";

export function downloadVisitList(state) {
  const columns = visitColumns(state);
  const lines = [
    columns.map(([name]) => name),
    ...state.picked.map((row) => columns.map(([, of]) => of(row))),
  ];
  const text = lines.map((cells) => `${cells.map(csvCell).join(",")}\r\n`).join("");
  const href = URL.createObjectURL(new Blob([BYTE_ORDER_MARK, text], { type: "text/csv" }));
  const dates = new Set([state.survey.date, state.survey.last_date]);
  const name = [`${state.trial.noun}s-to-visit`, ...dates].filter(Boolean).join("-");
  el("a", { href, download: `${name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Pairs of a heading and a function of the row. */
function visitColumns({ trial, survey, reading }) {
  const { shapes } = survey.plots;
  const numbers = (table) => [...table.columns].map(([name, values]) => [name, (row) => values[row]]);
  const degrees = (axis) => (row) =>
    shapes.has(row) && !trial.is_diagram ? Number(toLatLng(shapes.centre(row))[axis].toFixed(7)) : Number.NaN;
  const ours = [
    ["date", (row) => survey.plots.dates?.[row] ?? survey.date],
    ...numbers(survey.plots),
    ...(trial.season ? numbers(trial.season) : []),
    ["flags", (row) => reading.flags[row].join(";")],
    ["latitude", degrees("lat")],
    ["longitude", degrees("lng")],
  ];
  const isOurs = (name) => ours.some(([own]) => own === name.toLowerCase());
  return [
    [trial.rows_are_images ? "image" : "plot_id", (row) => trial.ids[row]],
    ...[...trial.fields].map(([name, values]) => [
      isOurs(name) ? `${name}_input` : name,
      (row) => values[row],
    ]),
    ...ours,
  ];
}

function csvCell(value) {
  if (typeof value === "number") return Number.isNaN(value) ? "" : String(value);
  const text = PLAIN_NUMBER.test(value) ? value : value.replace(FORMULA_START, "$1'");
  return `"${text.replaceAll('"', '""')}"`;
}
