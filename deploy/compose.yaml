# A whole cluster on one Docker host, but for the bucket. docs/cluster.md says what to do first.
x-service: &service
  image: knotary
  user: ${KNOTARY_USER:?set it to the UID:GID that owns the secrets}
  init: true
  restart: always
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s
  env_file: [cluster.env]

x-grants: &grants ./secrets/workspaces/default/grants:/secrets/grants:ro

services:
  nats-0:
    <<: *service
    command: [serve, nats]
    mem_limit: 2g
    environment:
      KNOTARY_NATS_ADDRESS: nats-0.nats.knotary:7414
      KNOTARY_ROUTE_ADDRESS: nats-0.nats.knotary:7419
    networks:
      default: {aliases: [nats-0.nats.knotary]}
    volumes: ["./secrets/nats:/secrets/keys:ro", "nats-0:/data"]

  nats-1:
    <<: *service
    command: [serve, nats]
    mem_limit: 2g
    environment:
      KNOTARY_NATS_ADDRESS: nats-1.nats.knotary:7414
      KNOTARY_ROUTE_ADDRESS: nats-1.nats.knotary:7419
    networks:
      default: {aliases: [nats-1.nats.knotary]}
    volumes: ["./secrets/nats:/secrets/keys:ro", "nats-1:/data"]

  nats-2:
    <<: *service
    command: [serve, nats]
    mem_limit: 2g
    environment:
      KNOTARY_NATS_ADDRESS: nats-2.nats.knotary:7414
      KNOTARY_ROUTE_ADDRESS: nats-2.nats.knotary:7419
    networks:
      default: {aliases: [nats-2.nats.knotary]}
    volumes: ["./secrets/nats:/secrets/keys:ro", "nats-2:/data"]

  ledger:
    <<: *service
    command: [serve, ledger]
    mem_limit: 2g
    deploy: {replicas: 2}
    env_file: [cluster.env, "./secrets/workspaces/default/s3-ledger.env"]
    volumes:
      - ./secrets/workspaces/default/ledger:/secrets/keys:ro
      - *grants
      - ./project:/project:ro

  builder:
    <<: *service
    command: [serve, builder]
    mem_limit: 8g
    deploy: {replicas: 2}
    env_file: [cluster.env, "./secrets/workspaces/default/s3-builds.env"]
    volumes:
      - ./secrets/workspaces/default/builder:/secrets/keys:ro
      - *grants
      - ./project:/project:rw

  staging:
    <<: *service
    command: [serve, staging]
    mem_limit: 8g
    env_file: [cluster.env, "./secrets/workspaces/default/s3-builds.env"]
    volumes:
      - ./secrets/workspaces/default/staging:/secrets/keys:ro
      - *grants
      - ./project:/project:ro

  extraction:
    <<: *service
    command: [serve, extraction]
    mem_limit: 4g
    env_file: [cluster.env, "./secrets/workspaces/default/s3-builds.env"]
    volumes:
      - ./secrets/workspaces/default/extraction:/secrets/keys:ro
      - *grants

  extraction-worker:
    <<: *service
    command: [serve, extraction-worker]
    mem_limit: 2g
    deploy: {replicas: 2}
    env_file: [cluster.env, "./secrets/workspaces/default/s3-builds.env"]
    volumes:
      - ./secrets/workspaces/default/extraction-worker:/secrets/keys:ro
      - *grants

  server-0:
    <<: *service
    command: [serve, server]
    mem_limit: 10g
    env_file: [cluster.env, "./secrets/workspaces/default/s3-reads.env"]
    networks:
      default: {aliases: [graph]}
    ports: ["127.0.0.1:7410:7410"]
    volumes:
      - ./secrets/workspaces/default/server:/secrets/keys:ro
      - *grants

  server-1:
    <<: *service
    command: [serve, server]
    mem_limit: 10g
    env_file: [cluster.env, "./secrets/workspaces/default/s3-reads.env"]
    networks:
      default: {aliases: [graph]}
    ports: ["127.0.0.1:7420:7410"]
    volumes:
      - ./secrets/workspaces/default/server:/secrets/keys:ro
      - *grants

  gateway:
    <<: *service
    command: [serve, gateway]
    mem_limit: 1g
    ports: ["127.0.0.1:7415:7415"]
    volumes:
      - ./secrets/workspaces/default/gateway:/secrets/keys:ro
      - *grants

  console:
    <<: *service
    command: [serve, console]
    mem_limit: 1g
    ports: ["127.0.0.1:7416:7416"]
    volumes:
      - ./secrets/workspaces/default/console:/secrets/keys:ro
      - *grants

volumes:
  nats-0:
  nats-1:
  nats-2:
