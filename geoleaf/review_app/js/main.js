// Starting the page.

import { byId, say } from "../../outputs/webmap/js/dom.js";
import { App } from "./app.js";
import { exclude } from "./exclude.js";
import { look } from "./look.js";
import { rate } from "./rate.js";
import { teach } from "./teach.js";

const POLL_MS = 2500;
const BUSY_POLL_MS = 400;

function onKey(app, event) {
  if (event.target.matches(".field, select")) return;
  if (event.key === "c" && !event.ctrlKey && !event.metaKey) byId("classes").click();
  else app.task.onKey?.(app, event);
}

async function poll(app) {
  try {
    if (!document.hidden) await app.refresh();
  } finally {
    setTimeout(() => poll(app), app.job?.is_running ? BUSY_POLL_MS : POLL_MS);
  }
}

async function start() {
  addEventListener("unhandledrejection", (event) => say(event.reason.message));
  const app = new App(
    [look, teach, rate, exclude],
    Object.fromEntries(new URLSearchParams(location.hash.slice(1))),
  );
  window.geoleaf = app;
  byId("survey").onchange = (event) => app.go({ survey: event.target.value, image: "" });
  byId("classes").onchange = () => app.draw();
  byId("opacity").oninput = () => app.draw();
  await app.refresh();
  app.viewer.goToPlot(app.place.plot);
  addEventListener("keydown", (event) => onKey(app, event));
  document.body.classList.add("is-ready");
  setTimeout(() => poll(app), POLL_MS);
}

start();
