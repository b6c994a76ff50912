# Builds an extension where no GPU is visible, as in every `docker build`. Put this file and the static torchmake in the
# extension's folder. Choose images whose CUDA suits your driver: `torchmake plan` names one.
FROM pytorch/pytorch:2.6.0-cuda12.4-cudnn9-devel AS build
RUN apt-get update && apt-get install -y --no-install-recommends ccache git
COPY --chmod=755 torchmake /usr/local/bin/
WORKDIR /src
COPY . .
ARG GPUS="8.0;9.0"
ARG FORMAT=text
RUN --mount=type=cache,target=/root/.cache \
    torchmake build --wheel --arch "$GPUS" --yes --format "$FORMAT"

FROM pytorch/pytorch:2.6.0-cuda12.4-cudnn9-runtime
RUN --mount=from=build,source=/src/dist,target=/wheels \
    python -m pip install --no-deps /wheels/*.whl
