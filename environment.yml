# The pipeline's environment, at the versions of constraints.txt. For the bgpipe command as well,
# run `pip install --no-deps .` in it.
name: bgpipe
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pip
  - pip:
      - arviz-stats==0.8.0
      - imagecodecs==2026.3.6
      - joblib==1.6.0
      - llvmlite==0.50.0
      - markdown-it-py==4.4.0
      - matplotlib==3.11.2
      - netCDF4==1.7.6
      - numba==0.68.1
      - numpy==2.4.6
      - onnxruntime==1.32.0
      - pillow==13.0.0
      - psutil==7.2.2
      - pydantic==2.14.4
      - PyWavelets==1.9.0
      - rich==15.0.0
      - scipy==1.17.1
      - snakemake[reports]==9.27.2
      - soundfile==0.14.0
      - threadpoolctl==3.8.0
      - tifffile==2026.3.3
      - xarray==2026.9.0
