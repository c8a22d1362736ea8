// What the viewer has chosen. Controls change it through `set`, and views follow it through `watch`.

import { Reading } from "./reading.js";

export class State {
  #watchers = [];
  #readings = [];

  constructor(trial) {
    this.trial = trial;
    this.date = trial.surveys.length - 1;
    this.trait = trial.traits[0];
    this.threshold = defaultThreshold(this.trait);
    this.marksPicked = false;
    /** "values", "imagery" or "classes". */
    this.view = "values";
    this.showsImages = true;
    this.showsLesions = true;
    /** The rows that a search found, or null when nothing is sought. */
    this.found = null;
    /** `{ row, isImage }`, with the `lesion` that was tapped if any; or null. */
    this.selected = null;
  }

  get survey() {
    return this.trial.surveys[this.date];
  }

  get reading() {
    return this.readingOf(this.survey.plots);
  }

  get picked() {
    return this.reading.picked(this.threshold);
  }

  /** The trait that is compared between dates: the chosen one, unless that already spans dates. */
  get followed() {
    return this.trait.whole_season || this.trait.column === "change" ? this.trial.traits[0] : this.trait;
  }

  /** Images have no traits of the season, so they fall back on the first trait that they do have. */
  get imageReading() {
    const { images } = this.survey;
    const own = [this.trait, ...this.trial.traits].find((trait) => images.columns.has(trait.column));
    return this.readingOf(images, own);
  }

  /** A model that gives boxes has no class map. */
  hasView(view) {
    const { backdrop } = this.survey;
    return view === "values" || Boolean(backdrop?.tiles.some((tile) => tile[view]));
  }

  readingOf(table, trait = this.trait) {
    let reading = this.#readings.find((each) => each.table === table && each.trait === trait);
    if (!reading) {
      reading = new Reading(this.trial, table, trait);
      this.#readings.push(reading);
    }
    return reading;
  }

  set(changes) {
    const all = { ...changes };
    if ("trait" in changes) {
      this.#readings = [];
      all.threshold = defaultThreshold(changes.trait);
    }
    // Each date has its own images and lesions.
    if ("date" in changes && this.selected?.isImage) all.selected = null;
    else if ("date" in changes && this.selected) this.selected.lesion = -1;
    Object.assign(this, all);
    for (const { keys, update } of this.#watchers) {
      if (keys.some((key) => key in all)) update();
    }
  }

  /** Call `update` now, and whenever one of these properties is set. */
  watch(keys, update) {
    this.#watchers.push({ keys, update });
    update();
  }
}

/** Where the three worst colours begin. */
export function defaultThreshold(trait) {
  return trait.breaks.at(trait.high_is_bad ? -4 : 3);
}
