# From the repository's root:
#   docker build -f deploy/Dockerfile --target cpu -t earful:cpu .
#   docker build -f deploy/Dockerfile --target train -t earful:train .
#   docker build -f deploy/Dockerfile --target gpu -t earful:gpu .

# The full image has a compiler, which Faust needs on ARM, where it has no wheel.
FROM python:3.12 AS wheels
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY earful earful
RUN pip wheel --no-cache-dir --wheel-dir /wheels .

FROM python:3.12-slim AS base
RUN useradd --uid 10001 --create-home earful
RUN --mount=from=wheels,source=/wheels,target=/wheels \
    pip install --no-cache-dir --no-index /wheels/*.whl
ENV PYTHONUNBUFFERED=1
WORKDIR /home/earful
ENTRYPOINT ["earful"]
CMD ["worker"]

# torch's wheel brings CUDA's libraries. The driver comes from the host.
FROM base AS gpu
RUN --mount=from=wheels,source=/wheels,target=/wheels \
    pip install --no-cache-dir "$(ls /wheels/earful-*.whl)[train]"
USER 10001

# For retraining without a GPU: torch's own build for the CPU is a fraction of the size.
FROM base AS train
RUN --mount=from=wheels,source=/wheels,target=/wheels \
    pip install --no-cache-dir uv \
    && uv pip install --system --no-cache --torch-backend cpu "$(ls /wheels/earful-*.whl)[train]"
USER 10001

FROM base AS cpu
USER 10001
