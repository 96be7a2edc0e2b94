site_name: reread
site_description: Check whether an AI agent really finished a business task.
# Links name their files, so that the pages also open from a folder. Search needs `mkdocs serve` or any web server.
use_directory_urls: false

# The site asks no other host for anything. Web fonts, `repo_url` and the `offline` plugin each would.
theme:
  name: material
  font: false
  palette: {primary: blue grey}
  features: [navigation.sections, navigation.footer, content.code.copy, search.highlight]
extra_css: [site.css]
extra:
  generator: false

plugins: [search]
markdown_extensions:
  - tables
  - toc: {permalink: true}
  - pymdownx.highlight
  - pymdownx.superfences

# `mkdocs build --strict` fails on any of these.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Getting started:
      - Try reread: index.md
      - tutorial.md
      - writing-contracts.md
      - after-the-verdict.md
      - examples.md
      - promises.md
  - Guides:
      - guides/workspace.md
      - guides/files.md
      - guides/spreadsheets.md
      - guides/documents.md
      - guides/database.md
      - guides/api.md
      - guides/mail.md
      - guides/calendars.md
      - guides/git.md
      - guides/agents.md
      - guides/production.md
  - Reference:
      - reference/contract.md
      - reference/conditions.md
      - reference/other-writers.md
      - reference/waiting.md
      - reference/repair.md
      - reference/commands.md
      - reference/authoring.md
      - reference/verdicts.md
      - reference/formats.md
      - reference/workbooks.md
      - reference/systems.md
      - reference/store.md
      - reference/python.md
      - reference/own-source.md
      - reference/temporal.md
      - reference/limits.md
      - speed.md
      - reference/measurements.md
  - Working on reread:
      - architecture.md
      - contributing.md
