# One image for every role. From the repository's root: docker build -f deploy/docker/Dockerfile -t sloth .

FROM python:3.11-slim-bookworm

# A JDK, because a Kernel compiles Sloth's runner against each Flink version. Maven fetches connectors, and
# libseccomp confines projects' code.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends openjdk-17-jdk-headless maven libseccomp2 tini \
    && rm -rf /var/lib/apt/lists/*

RUN groupadd --gid 8470 sloth \
    && useradd --uid 8470 --gid 8470 --home-dir /var/lib/sloth sloth \
    && install --directory --owner=sloth --group=sloth /var/lib/sloth /var/cache/sloth /srv/sloth

COPY pyproject.toml constraints.txt README.md /usr/src/sloth/
COPY sloth /usr/src/sloth/sloth
COPY console /usr/src/sloth/console
COPY examples /usr/src/sloth/examples
# More of PyPI's packages, such as s3fs for a files_url on S3.
ARG PACKAGES=""
RUN python -m venv /opt/sloth \
    && /opt/sloth/bin/pip install --no-cache-dir --constraint /usr/src/sloth/constraints.txt /usr/src/sloth $PACKAGES \
    && rm -rf /usr/src/sloth/console/node_modules /usr/src/sloth/console/.node /root/.npm

# What is not bundled here is fetched by each Server when it is first needed. bundle.py explains the names.
ARG BUNDLE="2.2.1 s3 kafka"
COPY deploy/docker/bundle.py /usr/src/sloth/
RUN /opt/sloth/bin/python -P /usr/src/sloth/bundle.py $BUNDLE

ENV PATH=/opt/sloth/bin:$PATH SLOTH_HOME=/var/lib/sloth SLOTH_CACHE_DIR=/var/cache/sloth
# Kubernetes can tell only from a number that the user is not root.
USER 8470:8470
WORKDIR /var/lib/sloth

# tini passes SIGTERM to the role alone, and reaps what a killed Kernel leaves.
ENTRYPOINT ["tini", "--", "sloth"]
CMD ["server"]
