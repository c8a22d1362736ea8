// Painting on a viewer. With Shift held, or with the middle button, a drag moves the image.

import { el } from "../../outputs/webmap/js/dom.js";
import { toPixel } from "./viewer.js";

export class Brush {
  #tool = null;
  #stroke = null;

  constructor(viewer) {
    this.viewer = viewer;
    this.container = viewer.map.getContainer();
    this.size = el("input", { type: "range", min: 2, max: 80, value: 12, id: "brush-size" });
    this.sizeControl = el("label.choices", null, "Brush size", this.size);
    viewer.map.boxZoom.disable();
    this.container.addEventListener("pointerdown", (event) => this.#start(event), { capture: true });
    this.container.addEventListener("pointermove", (event) => this.#extend(event));
    this.container.addEventListener("pointerup", () => this.#finish());
    this.container.addEventListener("pointercancel", () => this.#drop()?.line.remove());
  }

  /** `tool` has a `colour`, and `save`, which is given the stroke. With none, the brush is put down. */
  use(tool) {
    this.#tool = tool;
    this.container.classList.toggle("has-brush", Boolean(tool));
  }

  #start(event) {
    const isOnControl = event.target.closest(".leaflet-control");
    if (!this.#tool || !this.viewer.sheet || this.#stroke || event.button !== 0 || isOnControl) return;
    const { map, shown } = this.viewer;
    if (event.shiftKey) return;
    event.preventDefault();
    event.stopPropagation();
    document.activeElement?.blur();
    this.container.setPointerCapture(event.pointerId);
    const weight = this.size.valueAsNumber;
    const place = map.mouseEventToLatLng(event);
    const line = L.polyline([place, place], { color: this.#tool.colour, weight, interactive: false });
    const radius = weight / 2 / 2 ** map.getZoom();
    this.#stroke = { line: line.addTo(map), radius, shown, tool: this.#tool };
  }

  #extend(event) {
    this.#stroke?.line.addLatLng(this.viewer.map.mouseEventToLatLng(event));
  }

  async #finish() {
    if (!this.#stroke) return;
    const { line, radius, shown, tool } = this.#drop();
    try {
      await tool.save({ ...shown, radius, points: line.getLatLngs().map(toPixel) });
    } finally {
      line.remove();
    }
  }

  #drop() {
    const stroke = this.#stroke;
    this.#stroke = null;
    return stroke;
  }
}
