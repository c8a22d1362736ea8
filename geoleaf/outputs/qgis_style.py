"""QGIS layer styles (QML), in the web map's colours."""

import xml.etree.ElementTree as ET
from collections.abc import Mapping
from typing import Literal, NamedTuple

from geoleaf.outputs import palette

_LABELS_BELOW_SCALE = 400
_WHITE = "#ffffff"
_LOST = " OR ".join(f"strpos(coalesce(\"flags\", ''), '{flag}') > 0" for flag in palette.LOST_CANOPY_FLAGS)


class _Rule(NamedTuple):
    label: str
    condition: str
    colour: str
    look: Literal["fill", "hatch", "ring"] = "fill"


def trait_style(
    trait: str,
    ramp: palette.Ramp,
    label: str,
    *,
    points: bool = False,
    counts_defoliation: bool = False,
    sees_canopy: bool = True,
    no_value: str = "Not measured",
) -> str:
    """Features coloured by a column. Those with lost canopy or no value never look healthy.

    A plot that has lost its canopy is blue, unless the trait `counts_defoliation`.
    Then its value holds, and it is hatched in blue. A legend promises neither unless the model `sees_canopy`.
    """
    rules = _rules(trait, ramp, counts_defoliation, no_value)
    rules = [rule for rule in rules if sees_canopy or rule.colour != palette.LOST_CANOPY]
    root = ET.Element("qgis", version="3.34.0", styleCategories="Symbology|Labeling", labelsEnabled="1")
    root.extend([_renderer(rules, points), _labels(label, points)])
    return ET.tostring(root, encoding="unicode")


def class_style(column: str, colours: Mapping[str, str], below_scale: int | None = None) -> str:
    """Points as rings in their class's colour, through which the imagery shows."""
    rules = [
        _Rule(name, f"{_field(column)} = {_text(name)}", colour, "ring") for name, colour in colours.items()
    ]
    root = ET.Element("qgis", version="3.34.0", styleCategories="Symbology|Rendering", maxScale="0")
    root.set("hasScaleBasedVisibilityFlag", "1" if below_scale else "0")
    root.set("minScale", str(below_scale or 0))
    root.append(_renderer(rules, points=True))
    return ET.tostring(root, encoding="unicode")


def _field(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _text(words: str) -> str:
    return "'" + words.replace("\\", "\\\\").replace("'", "''") + "'"


def _rules(trait: str, ramp: palette.Ramp, counts_defoliation: bool, no_value: str) -> list[_Rule]:
    value = _field(trait)
    holds = f"{value} IS NOT NULL" + ("" if counts_defoliation else f" AND NOT ({_LOST})")
    rules = []
    for step, (colour, text) in enumerate(zip(ramp.colours, ramp.labels, strict=True)):
        limits = [holds]
        limits += [f"{value} >= {ramp.breaks[step]}"] if step > 0 else []
        limits += [f"{value} < {ramp.breaks[step + 1]}"] if step < len(ramp.colours) - 1 else []
        rules.append(_Rule(f"{trait} {text}", " AND ".join(limits), colour))
    rules.append(_Rule("Little or no canopy left", f"({_LOST}) AND NOT ({holds})", palette.LOST_CANOPY))
    rules.append(_Rule(no_value, f"{value} IS NULL AND NOT ({_LOST})", palette.UNMEASURED))
    if counts_defoliation:
        rules.append(_Rule("Canopy loss counted", f"({_LOST}) AND {holds}", palette.LOST_CANOPY, "hatch"))
    cautioned = f"coalesce(\"flags\", '') <> '' AND {value} IS NOT NULL AND NOT ({_LOST})"
    return [*rules, _Rule("Flagged: see the flags column", cautioned, palette.FLAGGED, "hatch")]


def _renderer(rules: list[_Rule], points: bool) -> ET.Element:
    renderer = ET.Element("renderer-v2", type="RuleRenderer")
    listed, symbols = ET.SubElement(renderer, "rules", key="root"), ET.SubElement(renderer, "symbols")
    for number, rule in enumerate(rules):
        name = str(number)
        ET.SubElement(listed, "rule", key=f"rule{name}", symbol=name, label=rule.label, filter=rule.condition)
        symbol = ET.SubElement(
            symbols, "symbol", name=name, type="marker" if points else "fill", alpha="0.85"
        )
        (_draw_point if points else _draw_polygon)(symbol, rule)
    return renderer


def _draw_polygon(symbol: ET.Element, rule: _Rule) -> None:
    if rule.look == "fill":
        _layer(symbol, "SimpleFill", color=_rgba(rule.colour), **_outline(palette.FLAGGED, 0.15))
        return
    hatch = _layer(symbol, "LinePatternFill", angle="45", distance="2.2", distance_unit="MM")
    line = ET.SubElement(hatch, "symbol", name=f"@{symbol.get('name')}@0", type="line", alpha="1")
    # The white edge keeps it visible on the darkest plots.
    for colour, width_mm in ((_WHITE, "0.7"), (rule.colour, "0.35")):
        _layer(line, "SimpleLine", line_color=_rgba(colour), line_width=width_mm)


def _draw_point(symbol: ET.Element, rule: _Rule) -> None:
    """A ring stands in for hatching."""
    if rule.look == "ring":
        for colour, width_mm in ((palette.FLAGGED, 0.9), (rule.colour, 0.5)):
            _layer(
                symbol,
                "SimpleMarker",
                name="circle",
                size="2.4",
                color="0,0,0,0",
                **_outline(colour, width_mm),
            )
        return
    if rule.look == "fill":
        look = {"size": "3", "color": _rgba(rule.colour), **_outline(palette.FLAGGED, 0.15)}
    else:
        look = {"size": "4.6", "color": "0,0,0,0", **_outline(rule.colour, 0.5)}
    _layer(symbol, "SimpleMarker", name="circle", **look)


def _outline(colour: str, width_mm: float) -> dict[str, str]:
    return {"outline_color": _rgba(colour), "outline_width": str(width_mm)}


def _layer(symbol: ET.Element, kind: str, **look: str) -> ET.Element:
    layer = ET.SubElement(symbol, "layer", {"class": kind, "enabled": "1"})
    options = ET.SubElement(layer, "Option", type="Map")
    for name, setting in look.items():
        ET.SubElement(options, "Option", type="QString", name=name, value=setting)
    return layer


def _labels(column: str, points: bool) -> ET.Element:
    labeling = ET.Element("labeling", type="simple")
    settings = ET.SubElement(labeling, "settings")
    # Without a weight, QGIS takes the thinnest.
    font = {"fontSize": "8", "fontWeight": "50", "namedStyle": "Regular", "textOpacity": "1"}
    text = ET.SubElement(settings, "text-style", font, fieldName=column, isExpression="0")
    ET.SubElement(text, "text-buffer", bufferDraw="1", bufferSize="0.8", bufferColor=_rgba(_WHITE))
    beside, on_top = {"placement": "0", "dist": "2.5"}, {"placement": "1"}
    ET.SubElement(settings, "placement", beside if points else on_top)
    scales = {"scaleVisibility": "1", "scaleMin": "0", "scaleMax": str(_LABELS_BELOW_SCALE)}
    ET.SubElement(settings, "rendering", scales, drawLabels="1")
    return labeling


def _rgba(colour: str) -> str:
    return ",".join(map(str, (*palette.to_rgb(colour), 255)))
