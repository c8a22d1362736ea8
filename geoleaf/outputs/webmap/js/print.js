// The printed map: the whole field, drawn afresh at the size of the paper.

import { fieldExtent } from "./camera.js";
import { byId, fill } from "./dom.js";
import { formatLength } from "./format.js";
import { toLatLng } from "./geometry.js";
import { classKeys } from "./legend.js";
import { paintClasses, paintFills, paintImagery, paintMarks } from "./paint_field.js";
import { roundLengthM } from "./scale_bar.js";

const PAPER = { width: 1800, height: 1100, density: 1.4, margin: 70 };

export function setUpPrint(state) {
  byId("print").onclick = () => window.print();
  window.addEventListener("beforeprint", () => {
    fill(byId("print-keys"), state.view === "classes" && classKeys(state.trial));
    paintForPaper(state);
  });
}

function paintForPaper(state) {
  const [west, south, east, north] = fieldExtent(state);
  const { width, height, density, margin } = PAPER;
  const across = (width - 2 * margin) / Math.max(east - west, 1);
  const scale = Math.min(across, (height - 2 * margin) / Math.max(north - south, 1));
  const corner = { west: (west + east - width / scale) / 2, north: (south + north + height / scale) / 2 };
  const view = { ...corner, width, height, density, scale };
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
