// The printed map: the whole field, drawn afresh at the size of the paper.

import { fieldExtent } from "./camera.js";
import { byId } from "./dom.js";
import { formatLength } from "./format.js";
import { toLatLng } from "./geometry.js";
import { paintClasses, paintFills, paintImagery, paintMarks } from "./paint_field.js";
import { roundLengthM } from "./scale_bar.js";

/** The map's room on an upright A4 or Letter sheet. A name 11 pixels high prints at 7 points. */
const PAPER = { widthMm: 184, heightMm: 132, marginMm: 4, pixelsPerMm: 10, density: 2.25 };
const TURNED_FROM_RATIO = 1.5;
const LEAST_PAPER_MM = 80;
const CONCERN_LETTERS_PER_MM = 20;

export function setUpPrint(state) {
  byId("print").onclick = () => window.print();
  window.addEventListener("beforeprint", () => paintForPaper(state));
}

function paintForPaper(state) {
  const view = viewOnPaper(state);
  const { width, height, isTurned } = view;
  const size = isTurned ? { width: height, height: width } : { width, height };
  const context = Object.assign(byId("print-map"), size).getContext("2d");
  const painters = [
    paintImagery,
    state.view === "classes" && paintClasses,
    state.view === "values" && paintFills,
    paintMarks,
  ];
  for (const paint of painters.filter(Boolean)) {
    context.save();
    if (isTurned) context.transform(0, 1, -1, 0, height, 0);
    paint(context, view, state, () => paintForPaper(state));
    context.restore();
  }
  if (!state.trial.is_diagram) paintScaleBar(context, view);
}

/** A field that runs far from north to south is turned a quarter, so that its plots have room for names. */
function viewOnPaper(state) {
  const [west, south, east, north] = fieldExtent(state);
  const { density, pixelsPerMm } = PAPER;
  const concernsMm = byId("concerns").textContent.length / CONCERN_LETTERS_PER_MM;
  const across = PAPER.widthMm * pixelsPerMm;
  const mostDown = Math.max(PAPER.heightMm - concernsMm, LEAST_PAPER_MM) * pixelsPerMm;
  const margins = 2 * PAPER.marginMm * pixelsPerMm;
  const sides = [east - west, north - south].map((side) => Math.max(side, 1));
  const isTurned = sides[1] > TURNED_FROM_RATIO * sides[0];
  const [acrossM, downM] = isTurned ? sides.reverse() : sides;
  const scale = Math.min((across - margins) / acrossM, (mostDown - margins) / downM);
  const down = Math.round(Math.min(mostDown, downM * scale + 3 * margins));
  const [width, height] = isTurned ? [down, across] : [across, down];
  const corner = { west: (west + east - width / scale) / 2, north: (south + north + height / scale) / 2 };
  return { ...corner, width, height, density, scale, isPaper: true, isTurned };
}

function paintScaleBar(context, view) {
  const stretch = 1 / Math.cos((toLatLng([view.west, view.north]).lat * Math.PI) / 180);
  const { width, height } = context.canvas;
  const lengthM = roundLengthM(width / 6 / view.scale / stretch);
  const length = lengthM * stretch * view.scale;
  const label = `${formatLength(lengthM)}   N ${view.isTurned ? "→" : "↑"}`;
  context.font = "26px system-ui, sans-serif";
  context.fillStyle = "#fff";
  context.fillRect(0, height - 48, length + context.measureText(label).width + 48, 48);
  context.fillStyle = "#1b1f23";
  context.fillRect(16, height - 28, length, 8);
  context.fillText(label, length + 30, height - 15);
}
