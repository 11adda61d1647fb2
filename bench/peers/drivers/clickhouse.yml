# ClickHouse as a library. `install.sh clickhouse` puts it into `.deps/peers/clickhouse`.
name: freshet-clickhouse
channels:
  - conda-forge
dependencies:
  - python=3.13
  - pip
  - pip:
      - chdb-core==26.9.0
