# Build from the repository's root: docker build -f sync-server/Dockerfile -t harbor-relay .
FROM node:26-slim AS build
WORKDIR /harbor
COPY package.json package-lock.json tsconfig.json build.mjs ./
RUN npm ci --ignore-scripts
COPY schemas schemas
COPY projections projections
COPY src src
COPY cli cli
COPY sync-server sync-server
RUN npm run build

# The bundles include their dependencies, so the image needs no node_modules.
FROM node:26-slim
WORKDIR /harbor
COPY --from=build /harbor/package.json ./
COPY --from=build /harbor/dist dist
RUN install -d -o node -g node /data
USER node
VOLUME /data
EXPOSE 4738
HEALTHCHECK CMD ["node", "-e", "fetch('http://127.0.0.1:4738/healthz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
ENTRYPOINT ["node", "dist/harbor.cjs", "relay", "--addr", "0.0.0.0:4738", "--data", "/data"]
