# One server on SQLite. It publishes no port: a Cloudflare tunnel is the only way in.
name: doorward

services:
  doorward:
    build: { context: ../../.., dockerfile: deploy/Dockerfile }
    environment:
      DOORWARD_CONFIG: /etc/doorward/doorward.toml
      DOORWARD_PUBLIC_URL: ${PUBLIC_URL:?set it in .env, as https://brain.example.org}
    volumes:
      - data:/data
      # The folder, since a mount of the file would not follow an editor that replaces it.
      - .:/etc/doorward:ro
    tmpfs: [/tmp]
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    mem_limit: 512m
    stop_grace_period: 30s
    restart: unless-stopped

  # Give the tunnel a public hostname whose service is http://doorward:8788.
  tunnel:
    image: cloudflare/cloudflared
    command: tunnel --no-autoupdate run
    environment:
      TUNNEL_TOKEN: ${TUNNEL_TOKEN:?set it in .env, from the tunnel's page}
    depends_on:
      doorward: { condition: service_healthy }
    cap_drop: [ALL]
    restart: unless-stopped

volumes:
  data:
