"""The files that commands write: tables, the GeoPackage, class rasters and maps."""
