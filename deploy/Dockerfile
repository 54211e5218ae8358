# From the repository's root:
#   docker build -f deploy/Dockerfile --target cpu -t earful:cpu .
#   docker build -f deploy/Dockerfile --target train -t earful:train .
#   docker build -f deploy/Dockerfile --target gpu -t earful:gpu .

FROM python:3.12-slim AS wheel
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY earful earful
RUN pip wheel --no-cache-dir --no-deps --wheel-dir /wheel .

FROM python:3.12-slim AS base
RUN useradd --uid 10001 --create-home earful
ENV PYTHONUNBUFFERED=1
WORKDIR /home/earful
ENTRYPOINT ["earful"]
CMD ["worker"]

# torch's wheel brings CUDA's libraries. The driver comes from the host.
FROM base AS gpu
RUN --mount=from=wheel,source=/wheel,target=/wheel \
    pip install --no-cache-dir "$(ls /wheel/*.whl)[train]"
USER 10001

# For retraining without a GPU: torch's own build for the CPU is a fraction of the size.
FROM base AS train
RUN --mount=from=wheel,source=/wheel,target=/wheel \
    pip install --no-cache-dir uv \
    && uv pip install --system --no-cache --torch-backend cpu "$(ls /wheel/*.whl)[train]"
USER 10001

FROM base AS cpu
RUN --mount=from=wheel,source=/wheel,target=/wheel \
    pip install --no-cache-dir /wheel/*.whl
USER 10001
