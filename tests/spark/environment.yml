# Spark, for the long suite alone. `install.sh` puts them into `.deps/spark`.
name: freshet-spark
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pyspark=3.5
