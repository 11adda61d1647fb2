# `install.sh pathway` puts it into `.deps/peers/pathway`.
name: freshet-pathway
channels:
  - conda-forge
dependencies:
  - python=3.13
  - pip
  - pip:
      - pathway==0.33.0
      - opentelemetry-exporter-otlp-proto-grpc==1.41.1  # Pathway cannot import the latest
