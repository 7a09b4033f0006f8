# Opens Temporal's port to the network, for clients with a certificate. docs/deploy.md lists what deploy/tls/ must hold.
#   docker compose -f docker-compose.yml -f deploy/compose.tls.yml up

x-client-files: &client-files
  - ./deploy/tls/ca.pem:/tls/ca.pem:ro
  - ./deploy/tls/client.pem:/tls/client.pem:ro
  - ./deploy/tls/client.key:/tls/client.key:ro

x-client-settings: &client-settings
  TEMPORAL_TLS_CA: /tls/ca.pem
  TEMPORAL_TLS_CERT: /tls/client.pem
  TEMPORAL_TLS_KEY: /tls/client.key
  TEMPORAL_TLS_SERVER_NAME: temporal

services:
  temporal:
    ports: !override ["7233:7233"]
    environment:
      TEMPORAL_TLS_REQUIRE_CLIENT_AUTH: "true"
      TEMPORAL_TLS_SERVER_CA_CERT: /tls/ca.pem
      TEMPORAL_TLS_SERVER_CERT: /tls/server.pem
      TEMPORAL_TLS_SERVER_KEY: /tls/server.key
      TEMPORAL_TLS_FRONTEND_CERT: /tls/server.pem
      TEMPORAL_TLS_FRONTEND_KEY: /tls/server.key
      TEMPORAL_TLS_CLIENT1_CA_CERT: /tls/ca.pem
      TEMPORAL_TLS_CLIENT2_CA_CERT: /tls/ca.pem
      TEMPORAL_TLS_INTERNODE_SERVER_NAME: temporal
      TEMPORAL_TLS_FRONTEND_SERVER_NAME: temporal
    volumes:
      - ./deploy/tls/ca.pem:/tls/ca.pem:ro
      - ./deploy/tls/server.pem:/tls/server.pem:ro
      - ./deploy/tls/server.key:/tls/server.key:ro
  namespace:
    environment: *client-settings
    volumes: *client-files
  ui:
    environment: *client-settings
    volumes: *client-files
  worker:
    volumes: *client-files
