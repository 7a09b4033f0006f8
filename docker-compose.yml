# Temporal on PostgreSQL, its web UI, and a vamp worker. docs/deploy.md is the manual.
# Nothing here asks who is calling, so ports bind to loopback. deploy/compose.tls.yml opens Temporal's with mutual TLS.
name: vamp

x-admin-tools: &admin-tools
  image: temporalio/admin-tools:1.31.0
  entrypoint: [sh, /setup.sh]
  volumes:
    - ./deploy/setup.sh:/setup.sh:ro
    - secrets:/secrets:ro

services:
  secrets:
    <<: *admin-tools
    command: [secrets]
    user: root
    network_mode: none
    volumes:
      - ./deploy/setup.sh:/setup.sh:ro
      - secrets:/secrets

  postgres:
    image: postgres:16.10
    restart: unless-stopped
    depends_on:
      secrets: {condition: service_completed_successfully}
    command: [postgres, -c, max_connections=200]
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD_FILE: /secrets/postgres
    networks: [database]
    volumes:
      - secrets:/secrets:ro
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: the server that sets up a new database listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, temporal]
      interval: 3s
      retries: 40

  schema:
    <<: *admin-tools
    command: [schema]
    depends_on:
      postgres: {condition: service_healthy}
    networks: [database]

  temporal:
    image: temporalio/server:1.31.0
    restart: unless-stopped
    depends_on:
      schema: {condition: service_completed_successfully}
    command: [sh, -c, 'POSTGRES_PWD=$$(cat /secrets/postgres) exec /etc/temporal/entrypoint.sh']
    environment:
      DB: postgres12
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      BIND_ON_IP: 0.0.0.0
      TEMPORAL_BROADCAST_ADDRESS: 127.0.0.1  # its services are all in this container
      NUM_HISTORY_SHARDS: "128"  # fixed by the first start
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/dynamic-config.yaml
      LOG_LEVEL: warn
    networks: [default, database]
    ports: ["127.0.0.1:7233:7233"]
    volumes:
      - secrets:/secrets:ro
      - ./deploy/dynamic-config.yaml:/etc/temporal/dynamic-config.yaml:ro
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
      interval: 3s
      retries: 40

  namespace:
    <<: *admin-tools
    command: [namespace]
    depends_on:
      temporal: {condition: service_healthy}
    environment:
      TEMPORAL_ADDRESS: temporal:7233

  ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    depends_on:
      temporal: {condition: service_healthy}
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports: ["127.0.0.1:8233:8080"]
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "8080"]
      interval: 10s

  worker:
    build:
      context: .
      dockerfile: deploy/Dockerfile
    restart: unless-stopped
    init: true
    hostname: build
    depends_on:
      namespace: {condition: service_completed_successfully}
    command: [vamp, worker, --name, build, /srv/vamp/work]
    env_file:
      - {path: deploy/worker.env, required: false}  # the providers' keys
    # Commands run under bubblewrap, whose namespaces Docker's default profiles forbid.
    security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined, no-new-privileges]
    cap_drop: [ALL]
    stop_grace_period: 20s
    ports: ["127.0.0.1:9464:9464"]
    volumes:
      - worker:/srv/vamp  # its home, where the first start makes the payload key, and its workspaces
      - ./deploy/worker.yaml:/srv/vamp/home/config.yaml:ro
    healthcheck:
      test: [CMD, curl, --fail, --silent, --output, /dev/null, "http://127.0.0.1:9464/metrics"]
      interval: 10s
      start_period: 30s

networks:
  database: {internal: true}

volumes:
  secrets:
  postgres:
  worker:
