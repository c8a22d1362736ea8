// Shapes in Web Mercator metres, with y to the north.

/** A table's outlines, in flat arrays: fifty thousand Leaflet layers would not pan. */
export class Shapes {
  constructor(table, stepsPerMetre) {
    this.count = table.ring_counts.length;
    this.firstRing = runningTotal(table.ring_counts);
    this.firstVertex = runningTotal(table.ring_sizes);
    const steps = Float64Array.from(table.moves);
    for (let k = 2; k < steps.length; k++) steps[k] += steps[k - 2];
    this.xy = steps.map((step) => step / stepsPerMetre);
    this.boxes = new Float64Array(4 * this.count).fill(Number.NaN);
    this.located = [];
    this.middles = new Map(
      table.middles.map(([row, ...place]) => [row, place.map((step) => step / stepsPerMetre)]),
    );
    for (let row = 0; row < this.count; row++) {
      if (table.ring_counts[row] > 0) this.#measure(row);
    }
  }

  #measure(row) {
    const box = [Infinity, Infinity, -Infinity, -Infinity];
    const [start, end] = [row, row + 1].map((each) => 2 * this.firstVertex[this.firstRing[each]]);
    for (let k = start; k < end; k++) {
      box[k % 2] = Math.min(box[k % 2], this.xy[k]);
      box[2 + (k % 2)] = Math.max(box[2 + (k % 2)], this.xy[k]);
    }
    this.boxes.set(box, 4 * row);
    this.located.push(row);
  }

  has(row) {
    return !Number.isNaN(this.boxes[4 * row]);
  }

  /** West, south, east and north. */
  box(row) {
    return this.boxes.subarray(4 * row, 4 * row + 4);
  }

  /** A point well inside the shape. The data gives it wherever the middle of the box would not do. */
  centre(row) {
    const [west, south, east, north] = this.box(row);
    return this.middles.get(row) ?? [(west + east) / 2, (south + north) / 2];
  }

  /** The longer side of the shape's box: 0 for a point. */
  size(row) {
    const { boxes } = this;
    return Math.max(boxes[4 * row + 2] - boxes[4 * row], boxes[4 * row + 3] - boxes[4 * row + 1]);
  }

  touches(row, west, south, east, north) {
    const { boxes } = this;
    const at = 4 * row;
    return boxes[at] <= east && boxes[at + 1] <= north && boxes[at + 2] >= west && boxes[at + 3] >= south;
  }

  /** Call `visit(x0, y0, x1, y1)` for every edge of a shape. */
  eachEdge(row, visit) {
    const { xy } = this;
    for (let ring = this.firstRing[row]; ring < this.firstRing[row + 1]; ring++) {
      const end = 2 * this.firstVertex[ring + 1];
      for (let k = 2 * this.firstVertex[ring], last = end - 2; k < end; last = k, k += 2) {
        visit(xy[last], xy[last + 1], xy[k], xy[k + 1]);
      }
    }
  }

  contains(row, x, y) {
    let inside = false;
    this.eachEdge(row, (x0, y0, x1, y1) => {
      if (y0 > y !== y1 > y && x < x0 + ((y - y0) * (x1 - x0)) / (y1 - y0)) inside = !inside;
    });
    return inside;
  }

  /** The smallest shape that holds a point, or -1. */
  holding(x, y) {
    const rows = this.located.filter((row) => this.touches(row, x, y, x, y) && this.contains(row, x, y));
    return leastBy(rows, (row) => this.size(row));
  }

  /** Of the shapes that hold a point, the one with the nearest centre, or -1. Frames overlap. */
  nearestHolding(x, y) {
    return this.nearest(x, y, 0, (row) => this.contains(row, x, y));
  }

  /** Of the shapes whose boxes come within `reach` of a point, the one with the nearest centre, or -1. */
  nearest(x, y, reach, mayBe = () => true) {
    const isNear = (row) => this.touches(row, x - reach, y - reach, x + reach, y + reach) && mayBe(row);
    return leastBy(this.located.filter(isNear), (row) => {
      const [east, north] = this.centre(row);
      return Math.hypot(east - x, north - y);
    });
  }

  /** The box round some rows, or null if none has a position. */
  extent(rows = this.located) {
    return joinBoxes(rows.filter((row) => this.has(row)).map((row) => this.box(row)));
  }
}

export function joinBoxes(boxes) {
  const join = (a, b) => a.map((edge, k) => (k < 2 ? Math.min(edge, b[k]) : Math.max(edge, b[k])));
  const known = boxes.filter(Boolean);
  return known.length > 0 ? known.reduce(join, [...known[0]]) : null;
}

export function toLatLng([x, y]) {
  return L.CRS.EPSG3857.unproject(L.point(x, y));
}

export function toMetres(latLng) {
  const { x, y } = L.CRS.EPSG3857.project(latLng);
  return [x, y];
}

export function pixelsPerMetre(zoom) {
  return L.CRS.EPSG3857.scale(zoom) / (2 * Math.PI * L.Projection.SphericalMercator.R);
}

export function compassName(east, north) {
  const names = ["north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west"];
  return names.at(Math.round((Math.atan2(east, north) * 4) / Math.PI));
}

export function leastBy(rows, measure) {
  return rows.reduce((best, row) => (best < 0 || measure(row) < measure(best) ? row : best), -1);
}

function runningTotal(counts) {
  const totals = new Uint32Array(counts.length + 1);
  for (let k = 0; k < counts.length; k++) totals[k + 1] = totals[k] + counts[k];
  return totals;
}
