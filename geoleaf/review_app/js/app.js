// What is on the screen, and how it follows the user and the files on disk.

import { button, byId, el, fill } from "../../outputs/webmap/js/dom.js";
import { counted } from "../../outputs/webmap/js/format.js";
import { ask, edit } from "./api.js";
import { Brush } from "./brush.js";
import { link, Viewer } from "./viewer.js";

const NO_MARKS = { scribbles: [], exclusions: [] };
const EXCLUDED_AREA = { color: "#ff4fd8", weight: 1.5, fillColor: "#000", fillOpacity: 0.6 };

/**
 * A task is a tab. It has a `name` and `panel(app)`, and may have `enter`, `changed`, `brush`, `marks` and
 * `onKey`. Its `classes` are "live" to follow the scribbles, and `isBlind` hides all that geoleaf measured.
 */
export class App {
  versions = {};
  marks = NO_MARKS;
  #entered = "";
  #folderBox = el("input.field", { id: "image-folder", placeholder: "The folder that now holds them" });

  constructor(tasks, place) {
    this.tasks = tasks;
    this.place = place;
    // While rating, the outline must stay on the plot that the next key rates.
    const onPlot = (plot) => !this.task.isBlind && this.go({ plot });
    this.viewer = new Viewer(byId("first"), onPlot);
    this.second = new Viewer(byId("second"), onPlot);
    this.brush = new Brush(this.viewer);
    link(this.viewer, this.second);
    this.viewer.map.on("zoomend", () => this.overview && this.#caption());
  }

  get task() {
    return this.tasks.find((task) => task.name === this.place.task) ?? this.tasks[0];
  }

  get survey() {
    return this.surveyNamed(this.place.survey) ?? this.overview.surveys.at(-1);
  }

  get image() {
    return this.#imageIn(this.survey);
  }

  /** The date that is shown beside this one, if any. */
  get beside() {
    const other = this.surveyNamed(this.place.beside);
    return this.task === this.tasks[0] && other !== this.survey ? other : undefined;
  }

  surveyNamed(name) {
    return this.overview.surveys.find((survey) => survey.name === name);
  }

  /** Catch up with the disk, which another tab or program may have changed. */
  async refresh() {
    const { job, versions } = await ask("status");
    const isNew = JSON.stringify([job, versions]) !== JSON.stringify([this.job, this.versions]);
    if (versions.result !== this.versions.result) this.overview = await ask("overview");
    this.job = job;
    this.versions = versions;
    if (!isNew) return;
    await this.go({});
    await this.task.changed?.(this);
  }

  async save(name, body) {
    await edit(name, { survey: this.survey.name, ...body });
    await this.refresh();
  }

  /** Change the task, survey, image, plot or date `beside`. The address keeps them, for a reload. */
  async go(changes) {
    // Going to the date that stood beside this one swaps the two.
    if (changes.survey && changes.survey === this.place.beside) this.place.beside = this.survey.name;
    Object.assign(this.place, changes);
    history.replaceState(null, "", `#${new URLSearchParams(this.place)}`);
    const { survey, image } = this;
    this.draw();
    if (!(await this.viewer.show(survey.name, image, this.versions.result))) return;
    await this.#showBeside();
    const marks = image ? await ask("marks", this.viewer.shown) : NO_MARKS;
    if (survey !== this.survey || image !== this.image) return;
    this.marks = marks;
    this.draw();
    // The call that changed the task or the date may have been overtaken, so whichever gets here enters it.
    const entered = JSON.stringify([this.task.name, survey.name]);
    if (entered === this.#entered) return;
    this.#entered = entered;
    await this.task.enter?.(this);
  }

  /** Go to a row of a list of plots or pictures. */
  async goToRow(row, survey = this.survey.name) {
    await this.go({ survey, plot: row.plot, image: row.images[0] ?? "" });
    this.viewer.goToPlot(row.plot);
  }

  draw() {
    const { task, survey, viewer } = this;
    const excluded = this.marks.exclusions;
    const areas = excluded.map(({ rings }) => ({ rings, style: EXCLUDED_AREA }));
    this.#drawBar();
    this.#caption();
    for (const each of [viewer, this.second]) {
      const isLive = task.classes === "live" || this.surveyNamed(each.shown?.survey)?.kind !== "orthomosaic";
      const kind = isLive && each.sheet?.widest_step ? "live" : "stored";
      const isShown = byId("classes").checked && !task.isBlind;
      each.showClasses(isShown && kind, kind === "live" ? this.versions.scribbles : "");
      each.classPane.style.opacity = byId("opacity").value;
      each.markPlots(this.place.plot, new Set(each === viewer ? excluded.map((mark) => mark.plot) : []));
    }
    viewer.showMarks([...areas, ...(task.marks?.(this) ?? [])]);
    this.brush.use(task.brush?.(this));
    const focused = document.activeElement;
    fill(byId("notes"), this.#missingImages(), !task.isBlind && survey.concerns.map(banner));
    fill(byId("panel"), task.panel(this));
    if (focused?.isConnected) focused.focus({ preventScroll: true });
  }

  #drawBar() {
    const { title, surveys } = this.overview;
    document.title = `${title}: review`;
    byId("title").textContent = title;
    const options = surveys.map(({ name, label }) => el("option", { value: name }, label));
    Object.assign(fill(byId("survey"), options), { value: this.survey.name, hidden: surveys.length < 2 });
    const tab = (task) => choice(task === this.task, () => this.go({ task: task.name }), task.name);
    fill(byId("tabs"), this.tasks.map(tab));
    byId("overlay").hidden = Boolean(this.task.isBlind);
  }

  #caption() {
    const { survey, task, viewer } = this;
    const isTooFar = task.classes === "live" && viewer.sheet?.widest_step && !viewer.isLive;
    const name = survey.images.length > 1 ? this.image : (this.beside && survey.label) || "";
    viewer.caption.textContent = isTooFar ? "Zoom in to see what the scribbles change" : name;
    if (task.isBlind) viewer.caption.textContent = "";
  }

  /** The chosen image, or else one of the chosen plot, or else the worst. */
  #imageIn(survey) {
    const ofPlot = survey.plots?.rows.find((row) => row.id === this.place.plot)?.images ?? [];
    const worst = survey.pictures ? [survey.pictures.rows[0].id] : [];
    const chosen = survey === this.survey ? [this.place.image] : [];
    return (
      [...chosen, ...ofPlot, ...worst, ...survey.images].find((name) => survey.images.includes(name)) ?? ""
    );
  }

  async #showBeside() {
    const other = this.beside;
    byId("second").hidden = !other;
    const view = this.viewer.fieldView();
    await this.second.show(other?.name, other ? this.#imageIn(other) : "", this.versions.result);
    this.second.caption.textContent = other?.label ?? "";
    if (view && this.second.sheet?.to_field) this.second.setFieldView(view);
  }

  #missingImages() {
    const { missing } = this.survey;
    const find = () => this.save("locate_images", { folder: this.#folderBox.value });
    const question = `${counted(missing.length, "image")} cannot be found, such as ${missing[0]}. Where are they?`;
    return (
      missing.length > 0 &&
      el("section.banner", null, question, this.#folderBox, button("chip", find, "Look there"))
    );
  }
}

function banner({ level, message }) {
  return el(`p.banner.${level}`, null, message);
}

/** A button that shows whether it is the chosen one. */
export function choice(isChosen, onclick, ...children) {
  return Object.assign(button("chip", onclick, ...children), { ariaPressed: String(isChosen) });
}

export function swatch(colour) {
  return el("span.swatch", { style: { background: colour } });
}
