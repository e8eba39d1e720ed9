# conda env create -f environment.yml, from the top of the repository.
name: bgpipe
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .
