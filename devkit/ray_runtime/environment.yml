# Ray, which needs older libraries than Arrow does. `install.sh` puts it into `.deps/ray`.
name: freshet-ray
channels:
  - conda-forge
dependencies:
  - python=3.13
  - ray-core=2.54
