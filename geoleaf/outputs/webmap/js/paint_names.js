// Writing names on the map. See paint_backdrop.js for what a `view` is.

import { proportions } from "./paint_shapes.js";

const NAME_PX = 11;
const MOST_NAMES = 1500;

/**
 * Write each row's name along its shape, if it fits there and covers no name written before it.
 * Rows for which `mustName` holds are named even where the name overhangs the shape.
 *
 * Gives the names written, for `nameHolds`.
 */
export function nameShapes(context, view, reading, rows, mustName) {
  const { shapes, shortIds } = reading.table;
  const height = NAME_PX * view.density;
  const leastBreadth = (view.isPaper ? 1.1 : 2.2) * height;
  context.font = `600 ${height}px system-ui, sans-serif`;
  Object.assign(context, { textAlign: "center", textBaseline: "middle", lineJoin: "round" });
  context.lineWidth = 3 * view.density;
  const written = [];
  for (const row of (rows.length > MOST_NAMES ? rows.filter(mustName) : rows).slice(0, MOST_NAMES)) {
    const { length, breadth, angle } = proportions(shapes, row);
    const width = context.measureText(shortIds[row]).width + height / 4;
    const fits = breadth * view.scale > leastBreadth && length * view.scale > width;
    const [x, y] = shapes.centre(row);
    const level = view.isTurned ? Math.PI / 2 : 0;
    const turn = breadth * view.scale < width ? angle + (angle < level - 1.2 ? Math.PI : 0) : level;
    const name = { row, x, y, turn, width: width / view.scale, height: height / view.scale };
    if (!(fits || mustName(row)) || written.some((other) => namesOverlap(name, other))) continue;
    writeName(context, view, name, shortIds[row], reading.colours[row]);
    written.push(name);
  }
  return written;
}

/** Whether a point, in Web Mercator metres, is on a written name. */
export function nameHolds(name, x, y) {
  return namesOverlap(name, { x, y, turn: 0, width: 0, height: name.height / 2 });
}

/** Two turned boxes overlap unless one of their four axes parts them. */
function namesOverlap(a, b) {
  if (Math.abs(a.x - b.x) + Math.abs(a.y - b.y) > a.width + b.width + 2 * a.height) return false;
  return [a.turn, b.turn, a.turn + Math.PI / 2, b.turn + Math.PI / 2].every((axis) => {
    const span = ({ turn, width, height }) =>
      Math.abs(width * Math.cos(turn - axis)) + Math.abs(height * Math.sin(turn - axis));
    return 2 * Math.abs((a.x - b.x) * Math.cos(axis) + (a.y - b.y) * Math.sin(axis)) < span(a) + span(b);
  });
}

function writeName(context, view, { x, y, turn }, text, colour) {
  context.save();
  context.translate((x - view.west) * view.scale, (view.north - y) * view.scale);
  context.rotate(-turn);
  Object.assign(context, { strokeStyle: colour, fillStyle: isDark(colour) ? "#fff" : "#1b1f23" });
  context.strokeText(text, 0, 0);
  context.fillText(text, 0, 0);
  context.restore();
}

function isDark(colour) {
  const [red, green, blue] = [1, 3, 5].map((at) => Number.parseInt(colour.slice(at, at + 2), 16));
  return 0.3 * red + 0.59 * green + 0.11 * blue < 135;
}
