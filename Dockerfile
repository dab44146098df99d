# An image that runs `edgekeeper run`. See docs/deploy.md.
FROM node:24-trixie-slim AS build
WORKDIR /edgekeeper/source
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . ./
RUN node scripts/build.js && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:24-trixie-slim
COPY --from=build /edgekeeper/source/package.json /edgekeeper/app/
COPY --from=build /edgekeeper/source/node_modules /edgekeeper/app/node_modules
COPY --from=build /edgekeeper/source/dist /edgekeeper/app/dist
RUN install -d -o 1000 -g 1000 /edgekeeper/state
USER 1000:1000
ENV XDG_STATE_HOME=/edgekeeper/state
VOLUME /edgekeeper/state

# Mount the folder that holds keeper.toml here. Arcron's variables need no folder.
WORKDIR /edgekeeper/project
EXPOSE 8787
HEALTHCHECK --interval=60s --start-period=60s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:8787/health').then((reply) => process.exit(reply.ok ? 0 : 1))"]
ENTRYPOINT ["node", "--", "/edgekeeper/app/dist/cli.js"]
# Secrets come from the environment. A .dev.vars in the mounted folder is readable only by its owner.
CMD ["run", "--host", "0.0.0.0", "--port", "8787", "--env-file", "/dev/null"]
