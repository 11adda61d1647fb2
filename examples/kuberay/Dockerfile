# One image for the head, the workers and the server, so that all are of one release.
# From the root of the checkout: docker build -f examples/kuberay/Dockerfile -t freshet-ray .
FROM rayproject/ray:2.54.0 AS base

FROM base AS build
USER root
COPY . /opt/freshet
RUN /opt/freshet/dev build

FROM base
# The program finds its libraries where it was built.
COPY --from=build /opt/freshet/.deps/env/lib /opt/freshet/.deps/env/lib
COPY --from=build /opt/freshet/.deps/env/share/zoneinfo /usr/share/zoneinfo
COPY --from=build /opt/freshet/build/release/freshet /usr/local/bin/freshet
COPY --chown=ray python /tmp/freshet-ray
RUN pip install --no-cache-dir /tmp/freshet-ray
