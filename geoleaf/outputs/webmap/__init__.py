"""The web map: one HTML file that holds its own code, data and pictures.

`backdrop` and `crops` make the pictures while the images are open. Later, from a run alone, `content`
decides what is shown, `payload` turns that into JSON, and `page` joins it to the files in js/ and css/.
"""

from geoleaf.outputs.webmap.basemaps import check_basemap
from geoleaf.outputs.webmap.field_columns import check_map_columns
from geoleaf.outputs.webmap.page import write_map, write_season_map

__all__ = ["check_basemap", "check_map_columns", "write_map", "write_season_map"]
