// The field on the Leaflet map: a stack of canvases, somewhat larger than the screen.
// Panning only slides them, so its cost does not depend on the number of plots.

import { el } from "./dom.js";
import { pixelsPerMetre, toMetres } from "./geometry.js";
import { isDecoding } from "./paint_backdrop.js";
import { paintClasses, paintFills, paintImagery, paintMarks } from "./paint_field.js";
import { paintLesions } from "./paint_lesions.js";
import { nameHolds } from "./paint_names.js";

const OVERHANG = 0.3;
const MOST_CANVAS_PIXELS = 6_000_000;
const PLOT_KEYS = ["date", "trait", "threshold", "marksPicked", "query", "selected", "view"];
const LAYERS = [
  { name: "imagery", paint: paintImagery, keys: ["date"] },
  { name: "classes", paint: paintClasses, keys: ["date", "view"], onlyIn: "classes" },
  { name: "fills", paint: paintFills, keys: PLOT_KEYS, onlyIn: "values" },
  { name: "lesions", paint: paintLesions, keys: ["date", "showsLesions", "selected"], needs: "lesions" },
  { name: "marks", paint: paintMarks, keys: [...PLOT_KEYS, "showsImages"] },
];

export class FieldLayer {
  #map;
  #state;
  #overlay;
  #canvases = new Map(LAYERS.map((layer) => [layer, el(`canvas.layer-${layer.name}`)]));
  #stale = new Set();
  #covered = null;
  #view = null;
  #names = [];
  #isZooming = false;

  constructor(map, state) {
    this.#map = map;
    this.#state = state;
    // Leaflet's SVG overlay stretches any element over a rectangle of ground, and animates its zooming.
    this.#overlay = L.svgOverlay(el("div.field", null, [...this.#canvases.values()]), map.getBounds()).addTo(
      map,
    );
    map.on("zoomstart zoomend", ({ type }) => {
      this.#isZooming = type === "zoomstart";
    });
    map.on("move moveend", () => this.#isZooming || this.#isCovered() || this.#cover());
    map.on("viewreset resize", () => this.#cover());
    this.#cover();
    for (const layer of LAYERS) state.watch(layer.keys, () => this.#invalidate(layer));
  }

  get isDrawing() {
    return this.#stale.size > 0 || isDecoding();
  }

  /** The row whose name is written at a point, or -1. */
  rowNamedAt(x, y) {
    return this.#names.find((name) => nameHolds(name, x, y))?.row ?? -1;
  }

  #isCovered() {
    const { zoom, bounds } = this.#covered;
    return zoom === this.#map.getZoom() && bounds.contains(this.#map.getBounds());
  }

  #cover() {
    const map = this.#map;
    const overhang = map.getSize().multiplyBy(OVERHANG).round();
    const size = map.getSize().add(overhang.multiplyBy(2));
    const corner = map.containerPointToLayerPoint([0, 0]).round().subtract(overhang);
    const bounds = L.latLngBounds(map.layerPointToLatLng(corner), map.layerPointToLatLng(corner.add(size)));
    const density = Math.min(window.devicePixelRatio, 2, Math.sqrt(MOST_CANVAS_PIXELS / (size.x * size.y)));
    const [west, north] = toMetres(bounds.getNorthWest());
    const [width, height] = [size.x, size.y].map((side) => Math.max(1, Math.round(side * density)));
    this.#view = { west, north, width, height, density, scale: pixelsPerMetre(map.getZoom()) * density };
    this.#covered = { zoom: map.getZoom(), bounds };
    this.#overlay.setBounds(bounds);
    for (const layer of LAYERS) this.#paint(layer, true);
  }

  /** Paint once in the next frame, however many changes come before it. */
  #invalidate(layer) {
    if (this.#stale.has(layer)) return;
    this.#stale.add(layer);
    requestAnimationFrame(() => this.#stale.has(layer) && this.#paint(layer, false));
  }

  /** A hidden layer keeps its picture, to fade out with, until the map moves. */
  #paint(layer, hasMoved) {
    this.#stale.delete(layer);
    const canvas = this.#canvases.get(layer);
    const isUsed = !layer.needs || this.#state.trial.surveys.some((survey) => survey[layer.needs]);
    const isShown = isUsed && (!layer.onlyIn || layer.onlyIn === this.#state.view);
    if (isShown) {
      Object.assign(canvas, { width: this.#view.width, height: this.#view.height });
      const names = layer.paint(canvas.getContext("2d"), this.#view, this.#state, () =>
        this.#invalidate(layer),
      );
      this.#names = names ?? this.#names;
    } else if (hasMoved) {
      Object.assign(canvas, { width: 1, height: 1 });
    }
  }
}
