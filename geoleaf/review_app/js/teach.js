// Teach: paint what things are, and see the classes follow.

import { button, el, section } from "../../outputs/webmap/js/dom.js";
import { classInWords, counted } from "../../outputs/webmap/js/format.js";
import { ask, unhurried } from "./api.js";
import { choice, swatch } from "./app.js";
import { applyPanel, loadChanges } from "./apply.js";
import { worstFirst } from "./look.js";

const MOVE = Symbol("move");
const ERASE = Symbol("erase");
const HELP =
  "Choose a class and paint on things that are only that, where the model is wrong and where it is right. " +
  "Hold Shift to move the image.";
const accuracy = el("p.note", { id: "accuracy" });
const visited = new Set();
let tool = MOVE;
let isSearching = false;
let checkAccuracy = null;

function colourFor(app, label) {
  return app.survey.classes.find(([name]) => name === label)?.[1] ?? "#fff";
}

function pick(app, chosen) {
  tool = chosen;
  app.draw();
}

function undo(app) {
  return app.save("undo", {});
}

async function goToDoubt(app) {
  isSearching = true;
  app.draw();
  const { places } = await ask("doubts", { survey: app.survey.name }).finally(() => {
    isSearching = false;
    app.draw();
  });
  // By now another tab may be open, where a moved view would have the wrong plot rated or left out.
  if (app.task !== teach) return;
  if (places.every((each) => visited.has(JSON.stringify(each)))) visited.clear();
  const place = places.find((each) => !visited.has(JSON.stringify(each)));
  if (place) {
    visited.add(JSON.stringify(place));
    await app.go({ survey: place.survey, image: place.image });
    app.viewer.fit(place.bounds);
  }
}

async function changed(app) {
  checkAccuracy ??= unhurried(async () => {
    if (app.survey.not_taught) return;
    await app.viewer.drawn();
    accuracy.textContent = (await ask("accuracy", { survey: app.survey.name })).text;
  });
  checkAccuracy();
  await loadChanges(app);
}

function tools(app) {
  const one = (each, ...children) => choice(tool === each, () => pick(app, each), ...children);
  const classes = app.survey.classes.map(([name, colour], number) =>
    one(name, swatch(colour), classInWords(name), number < 9 && el("kbd", null, `${number + 1}`)),
  );
  const count = app.marks.scribbles.length;
  const undoButton = Object.assign(
    button("chip", () => undo(app), "Undo"),
    { disabled: count === 0, title: "Ctrl+Z" },
  );
  return section(
    "Paint",
    el("p.note", null, HELP),
    el("div.choices", null, classes),
    el("div.choices", null, one(MOVE, "Move"), one(ERASE, "Erase"), undoButton),
    app.brush.sizeControl,
    el("p", { id: "scribble-count" }, `${counted(count, "scribble")} saved for ${app.survey.label}`),
    isSearching
      ? el("p.note", null, "Looking for places where the model is unsure…")
      : button("chip", () => goToDoubt(app), "Go to where it is least sure"),
    accuracy,
  );
}

export const teach = {
  name: "Teach",
  classes: "live",
  enter: changed,
  changed,
  panel(app) {
    const { not_taught, pictures } = app.survey;
    return not_taught
      ? el("p.banner", null, not_taught)
      : [tools(app), applyPanel(app), pictures && worstFirst(app)];
  },
  brush(app) {
    const isClass = !app.survey.not_taught && app.survey.classes.some(([name]) => name === tool);
    const label = tool;
    return (
      isClass && {
        colour: colourFor(app, label),
        save: (stroke) => app.save("scribble", { ...stroke, label }),
      }
    );
  },
  marks: (app) =>
    app.marks.scribbles.map(({ id, rings, label }) => ({
      rings,
      style: { color: "#fff", weight: 1, fillColor: colourFor(app, label), fillOpacity: 0.85 },
      onClick: tool === ERASE && (() => app.save("remove", { layer: "scribbles", id })),
    })),
  onKey(app, event) {
    const named = app.survey.classes[Number(event.key) - 1];
    if (event.ctrlKey || event.metaKey) return event.key === "z" && undo(app);
    return (named || event.key === "Escape") && pick(app, named ? named[0] : MOVE);
  },
};
