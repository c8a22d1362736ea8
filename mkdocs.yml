# The manual as a site, for Zensical. `make docs` builds it into site/.
site_name: geoleaf
site_description: Disease severity per plot, from drone and handheld images of a field trial
use_directory_urls: false
exclude_docs: tools/

theme:
  font: false  # the theme's fonts would be fetched from Google
  palette: { primary: green }
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]

plugins: [search]

markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true }

nav:
  - index.md
  - Guides:
      - trials.md
      - first-survey.md
      - photos.md
      - teaching.md
      - calibrating.md
      - genotypes.md
      - qgis.md
      - python.md
  - Evidence:
      - accuracy.md
      - leaf-model.md
      - canopy-model.md
      - performance.md
  - Reference:
      - generated/commands.md
      - generated/api.md
      - generated/columns.md
      - Inputs:
          - reference/inputs.md
          - reference/layouts.md
          - reference/tables.md
          - reference/photos.md
          - reference/frames.md
      - Results:
          - reference/results.md
          - reference/indices.md
          - reference/lesions.md
          - reference/statistics.md
          - reference/map.md
          - reference/exports.md
      - Models:
          - reference/models.md
          - reference/labels.md
          - reference/training.md
          - reference/detectors.md
          - generated/settings.md
          - reference/evaluating.md
          - reference/refining.md
          - reference/two-step-labels.md
      - reference/large-runs.md
      - design.md
