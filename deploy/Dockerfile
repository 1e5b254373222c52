# From the repository's root: docker build -f deploy/Dockerfile -t crowdwatch .
FROM python:3.11-slim

# KubeRay's health checks use wget, and srt:// sources use libsrt.
RUN apt-get update && apt-get install -y --no-install-recommends wget libsrt1.5-gnutls \
    && rm -rf /var/lib/apt/lists/* \
    && pip install --no-cache-dir uv \
    && useradd --create-home --uid 1000 crowdwatch \
    && install -d -o crowdwatch /site

# cpu, or a CUDA build of PyTorch that the host's driver supports, such as cu130.
ARG TORCH=cpu
# For KubeRay: ".[cluster] ray[default]"
ARG PACKAGES=.
WORKDIR /source
RUN --mount=target=/source,rw set -f \
    && uv pip install --system --no-cache --compile-bytecode --torch-backend "$TORCH" \
        --constraint constraints.txt $PACKAGES

USER 1000
WORKDIR /site
ENTRYPOINT ["crowdwatch"]
CMD ["run", "cameras.yaml"]
