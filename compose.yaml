# `docker compose up -d` runs a keeper from .env: Arcron's variables, or the secrets that keeper.toml names.
# For a project of your own, set KEEPER_DIR to its folder and KEEPER_ENV_FILE to its .dev.vars.
name: edgekeeper

services:
  keeper:
    build: .
    env_file: ${KEEPER_ENV_FILE:-.env}
    volumes:
      - ${KEEPER_DIR:-.}:/edgekeeper/project:ro
      - state:/edgekeeper/state
    ports:
      - 127.0.0.1:8787:8787
    init: true
    restart: unless-stopped
    # The running pass may take 90 seconds to finish.
    stop_grace_period: 2m
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    logging:
      driver: local

volumes:
  state:
