# Needs a file .env beside it that sets POSTGRES_PASSWORD and EARFUL_WEB_PASSWORD.
# docs/operations.md has the rest.
name: earful

x-settings: &settings
  EARFUL_DATABASE_URL: postgresql://earful@postgres:5432/earful
  # Apart from the URL, so that it may hold any character.
  PGPASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
  EARFUL_KAFKA_SERVERS: kafka:9092
  EARFUL_METRICS_PORT: "9470"

# No `image` here: services that build one tag at the same time fail with "image already exists".
# Compose gives each a tag of its own, and they share their layers.
x-role: &role
  pull_policy: build
  build: &build
    context: ..
    dockerfile: deploy/Dockerfile
    target: cpu
  env_file:
    - path: .env
      required: false
  environment: *settings
  volumes:
    - ./earful.toml:/home/earful/earful.toml:ro
  depends_on:
    kafka:
      condition: service_healthy
    postgres:
      condition: service_healthy
  restart: unless-stopped
  stop_grace_period: 30s
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9470/health')"]
    interval: 30s
    timeout: 20s
    start_period: 60s

services:
  postgres:
    image: postgres:17
    command: [postgres, -c, shared_buffers=512MB, -c, jit=off, -c, log_min_error_statement=panic]
    shm_size: 256mb
    environment:
      POSTGRES_USER: earful
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes:
      - postgres:/var/lib/postgresql/data
    restart: unless-stopped
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=earful]
      interval: 5s
      retries: 20

  # It has no password, so it publishes no port.
  kafka:
    image: apache/kafka:4.1.1
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      # A single node has no replica to fall back on, and by default it does not fsync.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: "1"
    volumes:
      - kafka:/var/lib/kafka/data
    restart: unless-stopped
    healthcheck:
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/9092"]
      interval: 5s
      retries: 20

  collect:
    <<: *role
    command: [collect]

  worker:
    <<: *role
    command: [worker]

  worker-gpu:
    <<: *role
    profiles: [gpu]
    image: earful:gpu
    build:
      <<: *build
      target: gpu
    command: [worker, --device, cuda]
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]

  scheduler:
    <<: *role
    image: earful:train
    build:
      <<: *build
      target: train
    command: [scheduler]

  web:
    <<: *role
    command: [web]
    environment:
      <<: *settings
      EARFUL_WEB_HOST: 0.0.0.0
      EARFUL_WEB_PASSWORD: ${EARFUL_WEB_PASSWORD:?set it in deploy/.env}
    ports:
      - 127.0.0.1:8470:8470

volumes:
  kafka:
  postgres:
