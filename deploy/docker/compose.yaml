# The highly available layout on one Docker host, without a Flink cluster. See docs/how-to/deploy.md.

name: sloth

x-environment: &environment
  SLOTH_DATABASE_URL: postgresql://sloth@postgres/sloth
  PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD, for example from openssl rand -hex 24}
  SLOTH_ZOOKEEPER: zookeeper-1:2181,zookeeper-2:2181,zookeeper-3:2181
  SLOTH_REDIS_URL: redis://:${REDIS_PASSWORD:?Set REDIS_PASSWORD to letters and digits, for example from openssl rand -hex 24}@redis:6379/0
  SLOTH_SECRET_KEY: ${SECRET_KEY:?Set SECRET_KEY, for example from openssl rand -hex 24}
  SLOTH_PUBLIC_URL: ${PUBLIC_URL:-http://127.0.0.1:8480}
  SLOTH_FILES_URL: /srv/sloth/files

x-role: &role
  build: {context: ../.., dockerfile: deploy/docker/Dockerfile}
  restart: unless-stopped
  stop_grace_period: 90s
  environment: *environment
  volumes: ["shared:/srv/sloth"]
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_started}
    zookeeper-1: {condition: service_started}
    zookeeper-2: {condition: service_started}
    zookeeper-3: {condition: service_started}

x-ready: &ready
  test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8470/readyz', timeout=4)"]
  interval: 10s
  timeout: 5s
  start_period: 60s

x-server: &server
  <<: *role
  command: [server]
  # A Server's port is not published, so only nginx and Sloth's own containers reach it from these networks.
  environment: {<<: *environment, SLOTH_HOST: 0.0.0.0, SLOTH_TRUSTED_PROXIES: "10.0.0.0/8,172.16.0.0/12,192.168.0.0/16"}
  healthcheck: *ready

x-admin: &admin
  <<: *role
  command: [admin]
  environment: {<<: *environment, SLOTH_ADMIN_PORT: "8470"}
  healthcheck: *ready

x-zookeeper: &zookeeper
  image: zookeeper:3.9
  restart: unless-stopped

x-quorum: &quorum
  ZOO_SERVERS: server.1=zookeeper-1:2888:3888;2181 server.2=zookeeper-2:2888:3888;2181 server.3=zookeeper-3:2888:3888;2181
  # A dead Admin's session ends up to one tick late. The two limits are counted in ticks.
  ZOO_TICK_TIME: "500"
  ZOO_INIT_LIMIT: "40"
  ZOO_SYNC_LIMIT: "10"
  ZOO_CFG_EXTRA: maxSessionTimeout=60000
  ZOO_ADMINSERVER_ENABLED: "false"
  ZOO_AUTOPURGE_PURGEINTERVAL: "1"

services:
  nginx:
    image: nginx:1.28
    restart: unless-stopped
    ports: ["127.0.0.1:8480:8480"]
    volumes:
      - ./nginx.conf:/etc/nginx/conf.d/default.conf:ro
      - ../nginx/sloth-proxy.conf:/etc/nginx/sloth-proxy.conf:ro
    depends_on:
      server-1: {condition: service_healthy, restart: true}
      server-2: {condition: service_healthy, restart: true}

  server-1: *server
  server-2: *server
  admin-1: *admin
  admin-2: *admin

  worker:
    <<: *role
    command: [worker]

  migrate:
    <<: *role
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: sloth
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD, for example from openssl rand -hex 24}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, which stays closed while the image sets up a new database.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=sloth]
      interval: 2s
      start_period: 60s

  redis:
    image: redis:7
    restart: unless-stopped
    # From a file, so that the password shows in no process list.
    command: [redis-server, /etc/redis.conf]
    configs: [{source: redis, target: /etc/redis.conf}]

  zookeeper-1:
    <<: *zookeeper
    environment: {<<: *quorum, ZOO_MY_ID: "1"}
  zookeeper-2:
    <<: *zookeeper
    environment: {<<: *quorum, ZOO_MY_ID: "2"}
  zookeeper-3:
    <<: *zookeeper
    environment: {<<: *quorum, ZOO_MY_ID: "3"}

configs:
  redis:
    content: |
      requirepass ${REDIS_PASSWORD:?Set REDIS_PASSWORD to letters and digits, for example from openssl rand -hex 24}
      save ""

volumes:
  postgres:
  shared:
