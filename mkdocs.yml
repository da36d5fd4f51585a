# `make docs` builds the site into build/site.
site_name: gymcore
site_description: Reinforcement-learning environments with the Gymnasium API, on a minimal core
site_dir: build/site
strict: true
use_directory_urls: false # so that the pages also open from the disk, though search needs a server
exclude_docs: /_site/*.py
not_in_nav: /repository/
hooks: [docs/_site/repository_pages.py]
extra_css: [_site/style.css]
watch: [README.md, gymcore, gymcore_compiler, gymcore_tools, plugins]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # The system's fonts, so that no page asks another host for anything.
  icon:
    logo: material/cube-outline
  features:
    - content.code.copy
    - navigation.footer
    - navigation.indexes
    - navigation.tabs
    - search.highlight
    - toc.follow
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: { icon: material/weather-night, name: Switch to dark colours }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: { icon: material/weather-sunny, name: Switch to light colours }

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # The anchors that GitHub gives to headings.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

plugins:
  - search:
      # Also split dotted and CamelCase names, so that a part of a name finds it.
      separator: '[\s\-,:!=\[\]()"`/]+|\.(?!\d)|(?!\b)(?=[A-Z][a-z])'
  - mkdocstrings:
      handlers:
        python:
          paths: [., plugins/*]
          options:
            allow_inspection: false # The source is read, so no plugin or engine need be installed.
            preload_modules: [gymcore_compiler, gymcore_tools] # which the core's aliases lead to
            extensions: [griffe_sphinx] # for the `#:` comments of attributes
            docstring_style: google
            docstring_options: { returns_multiple_items: false, returns_named_value: false }
            docstring_section_style: list
            filters: ["!^_", "!^(test_|pytest_|setup_method|teardown_method)"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_attribute_values: false
            show_bases: false
            show_root_heading: true
            show_source: false
            show_symbol_type_heading: true

nav:
  - Home: index.md
  - Tutorials:
      - getting-started.md
      - stand-in.md
      - write-a-plugin.md
  - How-to guides:
      - Run many envs:
          - vector.md
          - workers.md
          - first-ready.md
          - batched-wrappers.md
          - ray.md
      - Write fast envs:
          - compiled-classes.md
          - dynamics.md
          - native-batches.md
          - backends.md
      - Work with an env:
          - wrappers.md
          - vector-rewards.md
          - snapshots.md
          - notebooks.md
      - Use other libraries:
          - gymnasium.md
          - legacy.md
          - pettingzoo.md
  - Envs:
      - gallery.md
      - classic-control.md
      - toy-text.md
      - box2d.md
      - minigrid.md
      - mujoco.md
      - atari.md
      - safety.md
      - multiagent.md
  - Reference:
      - registry.md
      - plugins.md
      - cli.md
      - utilities.md
      - migration.md
      - limits.md
      - platforms.md
      - Changelog: repository/CHANGELOG.md
      - API:
          - api/index.md
          - api/core.md
          - api/registration.md
          - api/spaces.md
          - api/wrappers.md
          - api/vector.md
          - api/vector-wrappers.md
          - api/snapshots.md
          - api/dynamics.md
          - api/utilities.md
          - api/testing.md
          - api/errors.md
          - api/plugin-tools.md
          - api/backend-tools.md
          - api/envs.md
          - api/minigrid.md
          - api/safety.md
          - api/bridge.md
          - api/multiagent.md
  - Design:
      - architecture.md
      - compiler.md
      - performance.md
      - repository/CONTRIBUTING.md
