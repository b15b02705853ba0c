# Snakemake is not on conda-forge, so conda supplies Python and pip supplies the rest.
name: oddl
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - c-compiler
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[dev]
