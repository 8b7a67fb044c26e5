# mcpx on a NATS cluster of three nodes; see docs/fleet.md.
#
#   docker compose up --detach --build
#   docker compose logs api              # the link that signs you in
name: mcpx

x-container: &container
  build: .
  user: "10001:10001"
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

x-nats: &nats
  <<: *container
  depends_on:
    credentials: {condition: service_completed_successfully}
  healthcheck:
    test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]
    interval: 5s
    timeout: 5s
    retries: 6
    start_period: 1m

x-stage: &stage
  <<: *container
  environment: &stage-environment
    MCPX_CONFIG: /etc/mcpx/secrets/mcpx.toml
  depends_on:
    nats-1: {condition: service_healthy}
    nats-2: {condition: service_healthy}
    nats-3: {condition: service_healthy}
  healthcheck:
    test: [CMD, mcpx, status]
    interval: 15s
    timeout: 15s
    retries: 3
    start_period: 1m

services:
  # Makes random passwords on its first run, and turns the API's tokens into NATS's users on each.
  credentials:
    <<: *container
    restart: "no"
    command: [sh, /etc/mcpx/credentials.sh, /secrets/nats, /secrets/stages]
    volumes: ["api:/data", "nats-secrets:/secrets/nats", "stage-secrets:/secrets/stages"]

  nats-1:
    <<: *nats
    command: [nats-server, --config, /etc/mcpx/nats.conf, --cluster_advertise, "nats-1:6222"]
    environment: {NATS_NAME: nats-1}
    ports: ["127.0.0.1:4722:4222"]
    volumes: ["nats-1:/data", "nats-secrets:/etc/mcpx/secrets:ro"]

  nats-2:
    <<: *nats
    command: [nats-server, --config, /etc/mcpx/nats.conf, --cluster_advertise, "nats-2:6222"]
    environment: {NATS_NAME: nats-2}
    ports: ["127.0.0.1:4723:4222"]
    volumes: ["nats-2:/data", "nats-secrets:/etc/mcpx/secrets:ro"]

  nats-3:
    <<: *nats
    command: [nats-server, --config, /etc/mcpx/nats.conf, --cluster_advertise, "nats-3:6222"]
    environment: {NATS_NAME: nats-3}
    ports: ["127.0.0.1:4724:4222"]
    volumes: ["nats-3:/data", "nats-secrets:/etc/mcpx/secrets:ro"]

  classifier-1:
    <<: *stage
    command: [mcpx, serve, --stages, classifier]
    volumes: ["classifier-1:/data", "stage-secrets:/etc/mcpx/secrets:ro"]

  classifier-2:
    <<: *stage
    command: [mcpx, serve, --stages, classifier]
    volumes: ["classifier-2:/data", "stage-secrets:/etc/mcpx/secrets:ro"]

  projector:
    <<: *stage
    command: [mcpx, serve, --stages, "projector,notifier"]
    volumes: ["projector:/data", "stage-secrets:/etc/mcpx/secrets:ro"]

  # The second projector. With MCPX_HEAL=true it asks for repairs, which the fixers beside the proxies carry out.
  fixer:
    <<: *stage
    command: [mcpx, serve, --stages, "fixer,projector,notifier"]
    environment:
      <<: *stage-environment
      MCPX_HEAL: ${MCPX_HEAL:-false}
    volumes: ["fixer:/data", "stage-secrets:/etc/mcpx/secrets:ro"]

  # Plain text is safe here only because the port is published on loopback.
  api:
    <<: *stage
    command: [mcpx, serve, --stages, api, --http, "0.0.0.0:8722", --allow-plaintext]
    ports: ["127.0.0.1:8722:8722"]
    volumes: ["api:/data", "stage-secrets:/etc/mcpx/secrets:ro"]

volumes:
  nats-secrets:
  stage-secrets:
  nats-1:
  nats-2:
  nats-3:
  classifier-1:
  classifier-2:
  projector:
  fixer:
  api:
