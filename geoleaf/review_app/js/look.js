// Look: plots or photos, the worst first, and two dates side by side.

import { button, el, section } from "../../outputs/webmap/js/dom.js";
import { classInWords, formatValue, inSentence } from "../../outputs/webmap/js/format.js";
import { colourOf } from "../../outputs/webmap/js/reading.js";
import { address } from "./api.js";
import { swatch } from "./app.js";

const PAGE = 60;
const search = el("input.field", { type: "search", id: "search", placeholder: "Find a plot or a photo" });
const cards = new Map();
let listed = PAGE;

function besideChooser(app) {
  const others = app.overview.surveys.filter((survey) => survey !== app.survey);
  const options = others.map(({ name, label }) => el("option", { value: name }, label));
  const onchange = (event) => app.go({ beside: event.target.value });
  const chooser = el("select.chip", { id: "beside", onchange }, el("option", { value: "" }, "None"), options);
  chooser.value = app.beside?.name ?? "";
  return others.length > 0 && el("label.choices", null, "Beside it, show", chooser);
}

function legend({ classes }) {
  const entries = classes.map(([name, colour]) =>
    el("span.choices", null, swatch(colour), classInWords(name)),
  );
  return el("p.choices", null, entries);
}

function valueText({ value }, trait) {
  return value === null ? "no value" : formatValue(value, trait);
}

function plotRow(app, row, trait) {
  const colour = row.value === null ? "transparent" : colourOf(row.value, trait);
  const value = el("span.value", null, valueText(row, trait));
  const made = button("row", () => app.goToRow(row), swatch(colour), row.id, value);
  return Object.assign(made, { ariaPressed: String(row.id === app.place.plot) });
}

/** Each picture's element is kept, so that drawing the panel again does not fetch it again. */
function pictureCard(app, row, trait) {
  const src = address("thumbnail", { survey: app.survey.name, image: row.id, version: app.versions.result });
  if (!cards.has(src)) cards.set(src, el("img", { loading: "lazy", alt: "", src }));
  const made = button("card", () => app.goToRow(row), cards.get(src), `${row.id}: ${valueText(row, trait)}`);
  return Object.assign(made, { ariaPressed: String(row.id === app.image) });
}

function ranking(app, { trait, rows }, isGallery) {
  const wanted = search.value.trim().toLowerCase();
  const found = rows.filter((row) => `${row.id} ${row.plot}`.toLowerCase().includes(wanted));
  const items = found.slice(0, listed).map((row) => (isGallery ? pictureCard : plotRow)(app, row, trait));
  const more = () => {
    listed += PAGE;
    app.draw();
  };
  return [
    el(isGallery ? "div.gallery" : "div.plots", null, items),
    found.length > listed && button("chip", more, "Show more"),
  ];
}

/** The gallery of pictures, and the plots. A photo stands for its plot, but a frame shows many. */
export function worstFirst(app) {
  const { kind, pictures, plots } = app.survey;
  const heading = ({ trait }) => inSentence(trait.label);
  search.oninput = () => app.draw();
  return [
    section(
      `Worst first, by ${heading(pictures ?? plots)}`,
      search,
      ranking(app, pictures ?? plots, Boolean(pictures)),
    ),
    kind === "frame" && plots && section(`Plots, by ${heading(plots)}`, ranking(app, plots, false)),
  ];
}

export const look = {
  name: "Look",
  panel: (app) => [
    section(`Model: ${app.survey.model}`, legend(app.survey)),
    besideChooser(app),
    worstFirst(app),
  ],
};
