// The printed map: the whole field, drawn afresh at the size of the paper.

import { fieldExtent } from "./camera.js";
import { byId } from "./dom.js";
import { formatLength } from "./format.js";
import { toLatLng } from "./geometry.js";
import { paintClasses, paintFills, paintImagery, paintMarks } from "./paint_field.js";
import { roundLengthM } from "./scale_bar.js";

/** The map's room on an upright A4 or Letter sheet. A name 11 pixels high prints at 7 points. */
const PAPER = { widthMm: 184, heightMm: 132, marginMm: 4, pixelsPerMm: 10, density: 2.25 };
const LEAST_PAPER_MM = 80;
const CONCERN_LETTERS_PER_MM = 20;

export function setUpPrint(state) {
  byId("print").onclick = () => window.print();
  window.addEventListener("beforeprint", () => paintForPaper(state));
}

function paintForPaper(state) {
  const [west, south, east, north] = fieldExtent(state);
  const { density, pixelsPerMm } = PAPER;
  const concernsMm = byId("concerns").textContent.length / CONCERN_LETTERS_PER_MM;
  const width = PAPER.widthMm * pixelsPerMm;
  const mostHeight = Math.max(PAPER.heightMm - concernsMm, LEAST_PAPER_MM) * pixelsPerMm;
  const margins = 2 * PAPER.marginMm * pixelsPerMm;
  const scale = Math.min(
    (width - margins) / Math.max(east - west, 1),
    (mostHeight - margins) / Math.max(north - south, 1),
  );
  const height = Math.round(Math.min(mostHeight, (north - south) * scale + 2 * margins));
  const corner = { west: (west + east - width / scale) / 2, north: (south + north + height / scale) / 2 };
  const view = { ...corner, width, height, density, scale, isPaper: true };
  const context = Object.assign(byId("print-map"), { width, height }).getContext("2d");
  const painters = [
    paintImagery,
    state.view === "classes" && paintClasses,
    state.view === "values" && paintFills,
    paintMarks,
    !state.trial.is_diagram && paintScaleBar,
  ];
  for (const paint of painters.filter(Boolean)) {
    context.save();
    paint(context, view, state, () => paintForPaper(state));
    context.restore();
  }
}

function paintScaleBar(context, view) {
  const stretch = 1 / Math.cos((toLatLng([view.west, view.north]).lat * Math.PI) / 180);
  const lengthM = roundLengthM(view.width / 6 / view.scale / stretch);
  const length = lengthM * stretch * view.scale;
  const label = `${formatLength(lengthM)}   N ↑`;
  context.font = "26px system-ui, sans-serif";
  context.fillStyle = "#fff";
  context.fillRect(0, view.height - 48, length + context.measureText(label).width + 48, 48);
  context.fillStyle = "#1b1f23";
  context.fillRect(16, view.height - 28, length, 8);
  context.fillText(label, length + 30, view.height - 15);
}
