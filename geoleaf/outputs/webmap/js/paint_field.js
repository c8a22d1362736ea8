// The layers of the map, from the bottom up. The screen gives each a canvas; print draws them on one.

import { replicatesOf, rowsWhere } from "./data.js";
import { paintBackdrop } from "./paint_backdrop.js";
import { nameShapes } from "./paint_names.js";
import {
  fillShapes,
  hatchShapes,
  LIT,
  rimShapes,
  rowsInView,
  strokeShapes,
  typicalBreadthPx,
} from "./paint_shapes.js";

const NAMED_ON_PAPER = 30;
const SHADE = "#10151a";
const NARROWEST_OUTLINED_PX = 8;
const NARROWEST_RIMMED_PX = 24;

export function paintImagery(context, view, state, onLoad) {
  paintBackdrop(context, view, state.survey.backdrop, "imagery", onLoad);
}

export function paintClasses(context, view, state, onLoad) {
  paintBackdrop(context, view, state.survey.backdrop, "classes", onLoad);
}

/** The worst are drawn last, so that nothing hides them. Plots grow clearer as they grow on the screen. */
export function paintFills(context, view, state) {
  const { reading, selected, survey } = state;
  const { shapes } = reading.table;
  const opened = survey.backdrop && selected && !selected.isImage ? selected.row : -1;
  const rows = rowsInView(shapes, reading.order, view).reverse();
  const breadthPx = typicalBreadthPx(shapes, rows, view);
  const opacity = survey.backdrop ? Math.min(Math.max(1 - breadthPx / 130, 0.2), 0.95) : 1;
  const emphasis = emphasised(state);
  for (const isStrong of [false, true]) {
    const group = rows.filter((row) => (!emphasis || emphasis.has(row)) === isStrong);
    const covered = group.filter((row) => row !== opened);
    context.globalAlpha = isStrong ? opacity : 0.15;
    fillShapes(context, view, shapes, covered, (row) => reading.colours[row]);
    hatchShapes(context, view, shapes, covered, (row) => reading.hatches[row]);
    context.globalAlpha = 1;
    if (isStrong && survey.backdrop && breadthPx >= NARROWEST_RIMMED_PX) {
      rimShapes(context, view, shapes, group, (row) => reading.colours[row], Math.min(breadthPx / 12, 7));
    }
  }
}

/** Outlines, names and photo points. Gives the names that it wrote. */
export function paintMarks(context, view, state) {
  const { reading, survey, selected, trial } = state;
  const { shapes } = survey.plots;
  const rows = rowsInView(shapes, reading.order, view);
  const breadthPx = typicalBreadthPx(shapes, rows, view);
  if (state.view !== "values" && breadthPx >= NARROWEST_RIMMED_PX) {
    rimShapes(context, view, shapes, rows, (row) => reading.colours[row], 2);
  } else if (state.view !== "values" && (breadthPx >= NARROWEST_OUTLINED_PX || rows.length < 100)) {
    strokeShapes(context, view, shapes, rows, (row) => reading.colours[row], 1);
  } else if (breadthPx >= NARROWEST_OUTLINED_PX || rows.length < 100) {
    strokeShapes(context, view, shapes, rows, () => `${SHADE}77`, 0.6);
  }
  if (state.marksPicked && !state.found() && breadthPx >= NARROWEST_OUTLINED_PX) {
    strokeShapes(context, view, shapes, rowsInView(shapes, state.picked, view), () => "#fff", 1.5);
  }
  const chosen = selected && !selected.isImage ? [selected.row] : [];
  const lit = state.found() ?? chosen.flatMap((row) => replicatesOf(trial, row));
  outline(context, view, shapes, lit, LIT, breadthPx >= NARROWEST_OUTLINED_PX ? 2.5 : 1);
  outline(context, view, shapes, chosen, "#fff", 3.5);
  // Paper cannot be zoomed or tapped, so there the worst are named whether or not the name fits.
  const worst = new Set(view.isPaper ? reading.ranked.slice(0, NAMED_ON_PAPER) : []);
  const isNamed = (row) =>
    view.isPaper || (state.view === "values" && !(survey.backdrop && row === chosen[0]));
  const names = nameShapes(context, view, reading, rows.filter(isNamed), (row) => worst.has(row));
  if (survey.images && state.showsImages) paintImages(context, view, state, new Set([...lit, ...chosen]));
  return names;
}

/** Footprints are outlines, and photos are dots in the colour of their own value. */
function paintImages(context, view, state, litPlots) {
  const { images } = state.survey;
  const { shapes } = images;
  const reading = state.imageReading;
  const rows = rowsInView(shapes, reading.order, view).reverse();
  const points = rows.filter((row) => shapes.size(row) === 0);
  const footprints = rows.filter((row) => shapes.size(row) > 0);
  strokeShapes(context, view, shapes, footprints, () => "#ffffff99", 2.5);
  strokeShapes(context, view, shapes, footprints, () => `${SHADE}aa`, 1);
  outline(context, view, shapes, points, "#fff", 2.5);
  const ramp = ({ breaks, colours, unit }) => [breaks, colours, unit].join();
  const fitsLegend = ramp(reading.trait) === ramp(state.trait);
  fillShapes(context, view, shapes, points, (row) => (fitsLegend ? reading.colours[row] : "#fff"));
  hatchShapes(context, view, shapes, points, (row) => reading.hatches[row]);
  const ofLitPlots = rowsWhere(
    images.plots,
    (plots, row) => shapes.size(row) === 0 && plots.some((plot) => litPlots.has(plot)),
  );
  const lit = state.selected?.isImage ? [state.selected.row] : (state.found(true) ?? ofLitPlots);
  outline(context, view, shapes, lit, LIT, 2);
}

/** A bright line on a dark one, which shows on any ground. */
function outline(context, view, shapes, rows, colour, widthPx) {
  const visible = rowsInView(shapes, rows, view);
  strokeShapes(context, view, shapes, visible, () => SHADE, widthPx + 2);
  strokeShapes(context, view, shapes, visible, () => colour, widthPx);
}

/** The rows to show at full strength, or null for all. */
function emphasised(state) {
  if (state.found()) return new Set(state.found());
  return state.marksPicked ? new Set(state.picked) : null;
}
