// One image, zoomable to its own pixels, with its classes, plots and marks over it.

import { el } from "../../outputs/webmap/js/dom.js";
import { address, ask } from "./api.js";

const ZOOMS = { minZoom: -20, maxZoom: 5 };
const PLOT = { color: "#fff", weight: 1, opacity: 0.8, fillOpacity: 0 };
const CHOSEN = { color: "#00e5ff", weight: 3, opacity: 1, fillOpacity: 0 };

/** The map's coordinates are the image's pixels, with rows counted down. */
export function toLatLng([x, y]) {
  return L.latLng(-y, x);
}

export function toPixel({ lat, lng }) {
  return [lng, -lat];
}

function polygon(rings, options) {
  return L.polygon(
    rings.map((ring) => ring.map(toLatLng)),
    options,
  );
}

export class Viewer {
  #classes = null;
  #classesUrl = "";
  #plots = new Map();
  #requests = 0;

  constructor(container, onPlot) {
    const options = { crs: L.CRS.Simple, preferCanvas: true, attributionControl: false, keyboard: false };
    this.map = L.map(container, { ...options, ...ZOOMS, zoomSnap: 0, doubleClickZoom: false });
    this.map.setView([0, 0], 0);
    this.classPane = this.map.createPane("classes");
    this.classPane.style.zIndex = 300;
    this.caption = container.appendChild(el("p.caption"));
    this.ofImage = L.layerGroup().addTo(this.map);
    this.marks = L.layerGroup().addTo(this.map);
    this.onPlot = onPlot;
    this.shown = null;
    this.sheet = null;
    new ResizeObserver(() => this.map.invalidateSize({ animate: false })).observe(container);
  }

  /** Show an image of a result, and keep the view if it is already shown. False if overtaken by another. */
  async show(survey, image, version) {
    const shown = { survey, image, version };
    const request = ++this.#requests;
    if (JSON.stringify(shown) === JSON.stringify(this.shown)) return true;
    const sheet = image ? await ask("sheet", shown) : null;
    if (request !== this.#requests) return false;
    const isSame = this.shown?.survey === survey && this.shown?.image === image;
    const view = this.fieldView();
    this.#clear();
    this.shown = shown;
    this.sheet = sheet;
    this.map.invalidateSize({ animate: false });
    if (!sheet) return true;
    if (view && sheet.to_field) this.setFieldView(view);
    else if (!isSame) this.fit([0, 0, ...sheet.size]);
    this.#tiles(address("imagery", shown), {}).addTo(this.ofImage);
    for (const { id, rings } of sheet.plots) {
      const outline = polygon(rings, PLOT).on("click", () => this.onPlot(id));
      this.#plots.set(id, outline.addTo(this.ofImage));
    }
    return true;
  }

  /** Draw the `stored` or the `live` classes, or none. The old tiles stay until the new ones are in. */
  showClasses(kind, lesson) {
    const url = kind && this.sheet ? address(kind, { ...this.shown, lesson }) : "";
    if (url === this.#classesUrl) return;
    const old = this.#classes;
    this.#classesUrl = url;
    this.#classes = url ? this.#tiles(url, { pane: "classes" }).addTo(this.map) : null;
    if (this.#classes?.isLoading()) this.#classes.once("load remove", () => old?.remove());
    else old?.remove();
  }

  /** Wait until the classes in view are drawn. */
  drawn() {
    const layer = this.#classes;
    return new Promise((resolve) => (layer?.isLoading() ? layer.once("load remove", resolve) : resolve()));
  }

  /** Each mark has `rings`, a `style`, and perhaps `onClick`. */
  showMarks(marks) {
    this.marks.clearLayers();
    for (const { rings, style, onClick } of marks.filter((mark) => mark.rings.length > 0)) {
      const shape = polygon(rings, { ...style, interactive: Boolean(onClick) });
      if (onClick) shape.on("click", onClick);
      shape.addTo(this.marks);
    }
  }

  markPlots(chosen, excluded) {
    for (const [id, outline] of this.#plots) {
      const fill = { fillColor: "#000", fillOpacity: excluded.has(id) ? 0.6 : 0 };
      outline.setStyle({ ...(id === chosen ? CHOSEN : PLOT), ...fill });
    }
  }

  goToPlot(id) {
    const bounds = this.#plots.get(id)?.getBounds();
    if (bounds) this.map.fitBounds(bounds.pad(0.15), { animate: false });
  }

  fit([x0, y0, x1, y1]) {
    this.map.invalidateSize({ animate: false });
    this.map.fitBounds([toLatLng([x0, y0]), toLatLng([x1, y1])], { animate: false });
  }

  /** Whether the view is close enough for the classes to follow the scribbles. */
  get isLive() {
    return 2 ** -Math.min(0, Math.round(this.map.getZoom())) <= (this.sheet?.widest_step ?? 0);
  }

  /** The view of an orthomosaic in the field's metres, which all dates share. */
  fieldView() {
    if (!this.sheet?.to_field) return null;
    const [origin, right, below] = this.sheet.to_field;
    const [x, y] = toPixel(this.map.getCenter());
    const centre = origin.map((start, axis) => start + x * right[axis] + y * below[axis]);
    return { centre, zoom: this.map.getZoom() - Math.log2(Math.hypot(...right)) };
  }

  setFieldView({ centre, zoom }) {
    const [origin, right, below] = this.sheet.to_field;
    const [east, north] = centre.map((value, axis) => value - origin[axis]);
    const area = right[0] * below[1] - right[1] * below[0];
    const pixel = [(east * below[1] - north * below[0]) / area, (north * right[0] - east * right[1]) / area];
    this.map.setView(toLatLng(pixel), zoom + Math.log2(Math.hypot(...right)), { animate: false });
  }

  #tiles(url, options) {
    const bounds = L.latLngBounds(toLatLng([0, 0]), toLatLng(this.sheet.size));
    return L.tileLayer(`${url}&z={z}&x={x}&y={y}`, { ...ZOOMS, maxNativeZoom: 0, bounds, ...options });
  }

  #clear() {
    this.showClasses(null);
    this.ofImage.clearLayers();
    this.marks.clearLayers();
    this.#plots.clear();
  }
}

/** Make two viewers of orthomosaics move together. */
export function link(first, second) {
  let isFollowing = false;
  for (const [leader, follower] of [
    [first, second],
    [second, first],
  ]) {
    leader.map.on("move", () => {
      const view = leader.fieldView();
      if (isFollowing || !view || !follower.sheet?.to_field) return;
      isFollowing = true;
      follower.setFieldView(view);
      isFollowing = false;
    });
  }
}
