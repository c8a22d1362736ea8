// Drawing plots, photo points and frame footprints. See paint_backdrop.js for what a `view` is.

/** The colour of what was found or tapped. */
export const LIT = "#19e3ff";
const SHAPES_PER_PATH = 32;
const POINT_RADIUS_PX = 6;
const FEW_SHAPES = 1000;

export function rowsInView(shapes, rows, view) {
  const margin = (POINT_RADIUS_PX * view.density) / view.scale;
  const south = view.north - view.height / view.scale - margin;
  const east = view.west + view.width / view.scale + margin;
  return rows.filter((row) => shapes.touches(row, view.west - margin, south, east, view.north + margin));
}

/** `colourOfRow` may give null, for a row that is not drawn. */
export function fillShapes(context, view, shapes, rows, colourOfRow) {
  for (const [colour, group] of groupedBy(rows, colourOfRow)) {
    context.fillStyle = colour;
    tracePaths(context, view, shapes, group, () => context.fill());
  }
}

export function strokeShapes(context, view, shapes, rows, colourOfRow, widthPx) {
  context.lineWidth = widthPx * view.density;
  for (const [colour, group] of groupedBy(rows, colourOfRow)) {
    context.strokeStyle = colour;
    tracePaths(context, view, shapes, group, () => context.stroke());
  }
}

/** A border inside each shape, so that plots which touch each keep their own colour. */
export function rimShapes(context, view, shapes, rows, colourOfRow, widthPx) {
  context.lineWidth = 2 * widthPx * view.density;
  for (const row of rows) {
    context.save();
    context.strokeStyle = colourOfRow(row);
    tracePaths(context, view, shapes, [row], () => context.clip());
    context.stroke();
    context.restore();
  }
}

/** Dark stripes have a pale edge, so that they show on every colour of the ramp. */
export function hatchShapes(context, view, shapes, rows, colourOfRow) {
  for (const [colour, group] of groupedBy(rows, colourOfRow)) {
    context.fillStyle = context.createPattern(stripes(colour, view.density), "repeat");
    tracePaths(context, view, shapes, group, () => context.fill());
  }
}

/** The breadth of a typical shape, in CSS pixels. */
export function typicalBreadthPx(shapes, rows, view) {
  const row = rows[rows.length >> 1];
  if (row === undefined || shapes.size(row) === 0) return 2 * POINT_RADIUS_PX;
  return (proportions(shapes, row).breadth * view.scale) / view.density;
}

/** Browsers fill many small paths much faster than one large one. */
function tracePaths(context, view, shapes, rows, paint) {
  for (let start = 0; start < rows.length; start += SHAPES_PER_PATH) {
    context.beginPath();
    for (const row of rows.slice(start, start + SHAPES_PER_PATH)) traceShape(context, view, shapes, row);
    paint();
  }
}

function traceShape(context, view, shapes, row) {
  const { west, north, scale, density } = view;
  const { xy, firstRing, firstVertex } = shapes;
  const sizePx = (shapes.size(row) * scale) / density;
  const isFew = shapes.count <= FEW_SHAPES;
  if (sizePx === 0 || (isFew && sizePx < 3)) {
    const [x, y] = shapes.centre(row);
    const radius = (isFew ? POINT_RADIUS_PX : POINT_RADIUS_PX / 2) * density;
    context.moveTo((x - west) * scale + radius, (north - y) * scale);
    context.arc((x - west) * scale, (north - y) * scale, radius, 0, 2 * Math.PI);
    return;
  }
  for (let ring = firstRing[row]; ring < firstRing[row + 1]; ring++) {
    const start = 2 * firstVertex[ring];
    context.moveTo((xy[start] - west) * scale, (north - xy[start + 1]) * scale);
    for (let k = start + 2; k < 2 * firstVertex[ring + 1]; k += 2) {
      context.lineTo((xy[k] - west) * scale, (north - xy[k + 1]) * scale);
    }
    context.closePath();
  }
}

/** A shape taken as a rectangle along its longest edge. */
export function proportions(shapes, row) {
  const [x, y] = shapes.centre(row);
  let [area, length, angle] = [0, 0, 0];
  shapes.eachEdge(row, (x0, y0, x1, y1) => {
    area += ((x0 - x) * (y1 - y) - (x1 - x) * (y0 - y)) / 2;
    const edge = Math.hypot(x1 - x0, y1 - y0);
    if (edge > length) [length, angle] = [edge, Math.atan((y1 - y0) / (x1 - x0))];
  });
  length = Math.max(length, Math.sqrt(Math.abs(area)));
  return { length, breadth: Math.abs(area) / length || 0, angle };
}

export function groupedBy(rows, keyOfRow) {
  const groups = new Map();
  for (const row of rows) {
    const key = keyOfRow(row);
    if (key && !groups.get(key)?.push(row)) groups.set(key, [row]);
  }
  return groups;
}

function stripes(colour, density) {
  const side = Math.round(13 * density);
  const tile = Object.assign(document.createElement("canvas"), { width: side, height: side });
  const context = tile.getContext("2d");
  for (const shift of [-side, 0, side]) {
    context.moveTo(shift - side, 2 * side);
    context.lineTo(shift + 2 * side, -side);
  }
  Object.assign(context, { strokeStyle: "#ffffffb0", lineWidth: 2.6 * density }).stroke();
  Object.assign(context, { strokeStyle: colour, lineWidth: 1.6 * density }).stroke();
  return tile;
}
