site_name: refscene
site_description: Robot scenes whose physical parameters are known, proven and hidden.
use_directory_urls: false  # so that site/index.html also works without a server

theme:
  name: material
  font: false  # the site loads nothing from the network
  features: [navigation.sections, navigation.footer, content.code.copy, search.highlight, toc.follow]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: blue grey
      toggle: {icon: material/weather-night, name: Switch to dark mode}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: blue grey
      toggle: {icon: material/weather-sunny, name: Switch to light mode}
extra_css: [site.css]

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Concepts: concepts.md
  - Make scenes:
      - Make many scenes: guides/sweeps.md
      - Watch a scene live: guides/viewer.md
      - Use your own asset: guides/specimens.md
      - Declare a family in YAML: guides/declared-families.md
      - Write a family in Python: guides/families.md
      - Use another robot: guides/robots.md
      - Add background assets: guides/assets.md
      - Match a photograph: guides/photographs.md
      - Use Isaac Sim: guides/isaac.md
  - Test estimates of θ:
      - Make a held-out set: guides/held-out-sets.md
      - Choose the evidence: guides/evidence.md
      - Let an agent experiment: guides/lab.md
      - Evaluate models: guides/evaluate.md
      - Score answers: guides/scoring.md
  - Test policies:
      - Run episodes: guides/episodes.md
      - Choose how episodes look: guides/cameras.md
      - Benchmark a policy: guides/policies.md
      - Test whether a policy uses physics: guides/adaptive.md
      - Train a policy with Gymnasium: guides/learning.md
      - Record and export episodes: guides/recordings.md
      - Serve a simulation over HTTP: guides/server.md
      - Run the layered agent: guides/agent.md
      - Run the agent on a real robot: guides/hardware.md
      - Analyse recorded episodes: guides/task-graphs.md
      - Improve a harness: guides/improve.md
  - Reference:
      - Configuration: reference/configuration.md
      - Command-line tools: reference/tools.md
      - Runs: reference/runs.md
      - Observations: reference/observations.md
      - Kitchen: reference/kitchen.md
      - Tabletop: reference/tabletop.md
      - Two arms: reference/bimanual.md
      - Household: reference/household.md
      - Derived checks: reference/derived-checks.md
      - Engines and the USD: reference/engines.md
      - Rendering: reference/rendering.md
      - Benchmarks: reference/benchmarks.md
  - Python API:
      - refscene.kit: api/kit.md
      - refscene: api/refscene.md
      - refscene.lab: api/lab.md
      - refscene.episodes: api/episodes.md
      - refscene.gym: api/gym.md
      - refscene.agent: api/agent.md
      - refscene.hardware: api/hardware.md
      - refscene.taskgraph: api/taskgraph.md
      - refscene.improve: api/improve.md
      - refscene.conformance: api/conformance.md
  - Upgrade from 0.1.0: upgrading.md
  - Development: development.md

exclude_docs: |
  *.py
  __pycache__/
not_in_nav: |
  /repository/
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

hooks: [docs/repository_links.py]
markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}  # the same anchors as GitHub's
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: google
            docstring_section_style: list
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_symbol_type_heading: true
            show_source: false
            show_bases: false
            show_labels: false
            members_order: source
            filters: ["!^_"]
            merge_init_into_class: true
            separate_signature: true
            show_signature_annotations: true
            signature_crossrefs: true
            line_length: 88
