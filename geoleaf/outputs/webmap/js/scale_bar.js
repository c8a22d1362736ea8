// The scale bar. Leaflet's own is never shorter than a metre, which is wider than the screen at leaf scale.

import { formatLength } from "./format.js";

/** The longest length of 1, 2 or 5 times a power of ten that fits. */
export function roundLengthM(mostM) {
  const power = 10 ** Math.floor(Math.log10(mostM));
  return power * ([5, 2].find((step) => step * power <= mostM) ?? 1);
}

export function addScaleBar(map) {
  const ScaleBar = L.Control.Scale.extend({
    _updateMetric(mostM) {
      const lengthM = roundLengthM(mostM);
      this._updateScale(this._mScale, formatLength(lengthM), lengthM / mostM);
    },
  });
  new ScaleBar({ imperial: false }).addTo(map);
}
