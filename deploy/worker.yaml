# The config.yaml of docker-compose.yml's worker. With no `models`, it picks one from the keys in deploy/worker.env.
temporal:
  address: temporal:7233
  # With deploy/compose.tls.yml:
  # tls: {ca: /tls/ca.pem, cert: /tls/client.pem, key: /tls/client.key}
service:
  metrics: 0.0.0.0:9464
  log_format: json
