# Two replicas on one Postgres, behind Caddy, which gets a certificate for DOMAIN.
name: doorward-postgres

services:
  doorward:
    build: { context: ../../.., dockerfile: deploy/Dockerfile }
    deploy: { replicas: 2 }
    environment:
      DOORWARD_CONFIG: /etc/doorward/doorward.toml
      DOORWARD_PUBLIC_URL: https://${DOMAIN:?set it in .env, as brain.example.org}
      DATABASE_URL: postgres://doorward:${POSTGRES_PASSWORD}@postgres/doorward
      SIGNING_KEY: ${SIGNING_KEY:?set it in .env, from `openssl rand -hex 32`}
    volumes:
      # Each replica has its own, for its search index.
      - /data
      # The folder, since a mount of the file would not follow an editor that replaces it.
      - .:/etc/doorward:ro
    depends_on:
      postgres: { condition: service_healthy }
    tmpfs: [/tmp]
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    mem_limit: 512m
    stop_grace_period: 30s
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: doorward
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env, from `openssl rand -hex 16`}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=doorward]
      interval: 5s
    restart: unless-stopped

  proxy:
    image: caddy:2
    command: caddy reverse-proxy --from ${DOMAIN} --to doorward:8788
    ports: ["80:80", "443:443"]
    volumes: [certificates:/data]
    restart: unless-stopped

volumes:
  database:
  certificates:
