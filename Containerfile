# An image in which every command runs under Transom:
#   podman build -t transom .
#   podman run --device /dev/kfd --device /dev/dri -v "$PWD:/work" transom /work/app
ARG BUILDER=condaforge/miniforge3
ARG BASE=debian:12-slim

FROM ${BUILDER} AS build
COPY . /source
RUN /source/dev install /opt/transom

FROM ${BASE}
COPY --from=build /opt/transom /opt/transom
ENV PATH=/opt/transom/bin:$PATH TRANSOM_CACHE_DIR=/var/cache/transom
ENTRYPOINT ["transom", "run", "--"]
CMD ["transom", "info"]
