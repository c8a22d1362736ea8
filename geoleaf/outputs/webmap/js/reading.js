// One trait on one date: each row's value, colour and rank. Every view draws from this, so they agree.

export class Reading {
  /** `table` is a survey's plots or its images. */
  constructor(trial, table, trait) {
    const season = trait.whole_season && table.ids === trial.ids ? trial.season : null;
    this.trial = trial;
    this.table = table;
    this.trait = trait;
    this.rows = table.ids.map((_, row) => row);
    this.values = Float64Array.from(this.rows, (row) => (season ?? table).value(trait.column, row));
    this.flags = this.rows.map((row) => [...new Set([...table.flags[row], ...(season?.flags[row] ?? [])])]);
    this.isLost = this.flags.map((flags) => flags.some((flag) => trial.lost_flags.includes(flag)));
    const worstFirst = (a, b) => this.#badness(b) - this.#badness(a) || a - b;
    const cover = (row) => table.value("plant_frac", row) || 0;
    /** Rows whose value can be taken at its word, worst first. */
    this.measured = this.rows.filter((row) => this.holds(row)).sort(worstFirst);
    /** Rows that have lost their canopy, barest first. Some traits can still measure them. */
    this.lost = this.rows.filter((row) => this.isLost[row]).sort((a, b) => cover(a) - cover(b));
    this.unmeasured = this.rows.filter((row) => !this.holds(row) && !this.isLost[row]);
    /** Every row, in the order in which to look at them. */
    this.ranked = [...this.lost, ...this.measured.filter((row) => !this.isLost[row]), ...this.unmeasured];
    this.colours = this.rows.map((row) => this.#colour(row));
    this.hatches = this.rows.map((row) => this.#hatch(row));
  }

  /** What is left of a stripped plot may be green, so most traits say nothing about one. */
  holds(row) {
    return !Number.isNaN(this.values[row]) && (!this.isLost[row] || this.trait.counts_defoliation);
  }

  /** A plot with no lesions has no lesion size, though it was measured. */
  isSpotless(row) {
    const isSize = this.trait.column === "lesion_median_mm2";
    return isSize && !this.isLost[row] && this.table.value("lesion_count", row) === 0;
  }

  /** Of every known value, as the plot table would give it. */
  median() {
    const known = this.values.filter((value) => !Number.isNaN(value)).sort();
    const middle = (known.length - 1) / 2;
    return (known[Math.floor(middle)] + known[Math.ceil(middle)]) / 2;
  }

  reaches(value, threshold) {
    return this.trait.high_is_bad ? value >= threshold : value <= threshold;
  }

  /** The rows to visit: those at the threshold or worse, and all that have lost their canopy. */
  picked(threshold) {
    return this.ranked.filter((row) => this.isLost[row] || this.reaches(this.values[row], threshold));
  }

  #badness(row) {
    return this.trait.high_is_bad ? this.values[row] : -this.values[row];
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
