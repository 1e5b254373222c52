# docs/install.md says how to set this up.
name: crowdwatch

services:
  crowdwatch:
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: [run, cameras.yaml, --redis, "redis://redis:6379/0"]
    env_file: [{path: site.env, required: false}]
    volumes: ["./site:/site"]
    ports: ["127.0.0.1:8080:8080"]
    depends_on: [redis]
    init: true
    restart: unless-stopped
    stop_grace_period: 30s

  redis:
    image: redis:7-alpine
    command: [redis-server, --appendonly, "yes"]
    volumes: ["redis:/data"]
    # It has no password, so only this machine may reach it.
    ports: ["127.0.0.1:6379:6379"]
    restart: unless-stopped

volumes:
  redis:
