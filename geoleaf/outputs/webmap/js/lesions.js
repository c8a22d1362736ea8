// One date's marked lesions. They are points, plot by plot, so that a plot out of view costs nothing.

import { leastBy, toLatLng } from "./geometry.js";

/** Marks would hide the colour of a plot smaller than this on the screen. */
const SMALLEST_MARKED_PLOT_PX = 120;

export class Lesions {
  constructor({ moves, ...others }, stepsPerMetre) {
    Object.assign(this, others);
    const steps = Float64Array.from(moves);
    for (let k = 2; k < steps.length; k++) steps[k] += steps[k - 2];
    this.xy = steps.map((step) => step / stepsPerMetre);
    /** Web Mercator metres in a metre of ground. */
    this.stretch = steps.length > 0 ? 1 / Math.cos((toLatLng(this.place(0)).lat * Math.PI) / 180) : 1;
    this.plots = [...this.marked.keys()].filter((row) => this.marked[row] > 0);
    this.largestRadius = this.classes.reduce((most, _, lesion) => Math.max(most, this.radius(lesion)), 0);
  }

  place(lesion) {
    return [this.xy[2 * lesion], this.xy[2 * lesion + 1]];
  }

  /** Of a circle with the lesion's area, in Web Mercator metres: 0 if the area is unknown. */
  radius(lesion) {
    return (Math.sqrt((this.area_mm2[lesion] ?? 0) / Math.PI) / 1000) * this.stretch;
  }

  /** The scale, in CSS pixels to a Web Mercator metre, from which marks are drawn. */
  leastScale(shapes) {
    const typical = shapes.size(this.plots[0] ?? shapes.located[0]);
    return Math.max(this.clear_from_px_per_m / this.stretch, SMALLEST_MARKED_PLOT_PX / typical || 0);
  }

  /** The row of a lesion's plot, or -1. */
  ownerOf(lesion) {
    return (
      this.plots.find((row) => lesion >= this.firsts[row] && lesion < this.firsts[row] + this.marked[row]) ??
      -1
    );
  }

  /** The lesion at a point, or -1. The whole of a ring answers, and a small one before a large one round it. */
  at(shapes, x, y, reach) {
    const distance = (lesion) => Math.hypot(this.xy[2 * lesion] - x, this.xy[2 * lesion + 1] - y);
    const near = this.within(shapes, x - reach, y - reach, x + reach, y + reach);
    const touched = near.filter((lesion) => distance(lesion) <= this.radius(lesion) + reach);
    return leastBy(touched, (lesion) => Math.max(distance(lesion), this.radius(lesion)));
  }

  /** The marks whose rings may reach into a box. `shapes` are the plots'. */
  within(shapes, ...box) {
    const [west, south, east, north] = box.map((edge, k) => edge + (k < 2 ? -1 : 1) * this.largestRadius);
    const found = [];
    for (const row of this.plots.filter((each) => shapes.touches(each, west, south, east, north))) {
      for (let k = this.firsts[row]; k < this.firsts[row] + this.marked[row]; k++) {
        const [x, y] = this.place(k);
        if (x >= west && x <= east && y >= south && y <= north) found.push(k);
      }
    }
    return found;
  }
}
