// One trait on one date: each row's value, colour and rank. Every view draws from this, so they agree.

import { rowsWhere } from "./data.js";

export class Reading {
  /** `table` is a survey's plots or its images. */
  constructor(trial, table, trait) {
    const season = trait.whole_season && table.ids === trial.ids ? trial.season : null;
    const rows = [...table.ids.keys()];
    this.trial = trial;
    this.table = table;
    this.trait = trait;
    this.values = Float64Array.from(rows, (row) => (season ?? table).value(trait.column, row));
    this.flags = rows.map((row) => [...new Set([...table.flags[row], ...(season?.flags[row] ?? [])])]);
    this.isLost = this.flags.map((flags) => flags.some((flag) => trial.lost_flags.includes(flag)));
    const sign = trait.high_is_bad ? 1 : -1;
    const worstFirst = (a, b) => sign * (this.values[b] - this.values[a]) || a - b;
    /** The rows that have a rank, as the table sorts by this trait, worst first. */
    this.ranked = rows.filter((row) => this.isRanked(row)).sort(worstFirst);
    /** The rows that have no rank because they are thin or bare. */
    this.bare = rowsWhere(this.isLost, (isLost, row) => isLost && !this.isRanked(row));
    /** The rows that have no rank for any other reason. */
    this.unmeasured = rowsWhere(this.isLost, (isLost, row) => !isLost && !this.isRanked(row));
    /** Every row, in the one order that lists, downloads and Next follow. */
    this.order = [...this.ranked, ...this.bare, ...this.unmeasured];
    this.colours = rows.map((row) => this.#colour(row));
    this.hatches = rows.map((row) => this.#hatch(row));
  }

  /** On a ground grid, missing canopy is mostly tracks and margins, and must not rank as disease. */
  isRanked(row) {
    const isTrack = this.trial.noun === "cell" && this.isLost[row] && this.trait.counts_defoliation;
    return !Number.isNaN(this.values[row]) && !isTrack;
  }

  /** Whether the value speaks for the whole plot. What is left of a stripped plot may be green. */
  holds(row) {
    return this.isRanked(row) && (!this.isLost[row] || this.trait.counts_defoliation);
  }

  /** The rank of a ranked row, from 1. Equal values share one. */
  rank(row) {
    return this.ranked.findIndex((other) => this.values[other] === this.values[row]) + 1;
  }

  /** A plot with no lesions has no lesion size, though it was measured. */
  isSpotless(row) {
    return this.trait.kind === "size" && !this.isLost[row] && this.table.value("lesion_count", row) === 0;
  }

  median() {
    const middle = (this.ranked.length - 1) / 2;
    const valueAt = (place) => this.values[this.ranked[place]] ?? Number.NaN;
    return (valueAt(Math.floor(middle)) + valueAt(Math.ceil(middle))) / 2;
  }

  /** The rows to visit: the top of the ranking, down to the threshold. */
  picked(threshold) {
    const sign = this.trait.high_is_bad ? 1 : -1;
    return this.ranked.filter((row) => sign * (this.values[row] - threshold) >= 0);
  }

  /** Some rows, in this reading's order. */
  inOrder(rows) {
    const wanted = new Set(rows);
    return this.order.filter((row) => wanted.has(row));
  }

  #colour(row) {
    if (this.holds(row)) return colourOf(this.values[row], this.trait);
    return this.isLost[row] ? this.trial.colours.lost : this.trial.colours.unmeasured;
  }

  #hatch(row) {
    if (!this.holds(row) || this.flags[row].length === 0) return null;
    return this.isLost[row] ? this.trial.colours.lost : this.trial.colours.flagged;
  }
}

export function colourOf(value, trait) {
  return trait.colours[trait.breaks.slice(1, -1).filter((limit) => value >= limit).length];
}
