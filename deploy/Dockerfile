# One image for every service, NATS included. From the checkout: docker build -f deploy/Dockerfile -t knotary .
FROM python:3.11-slim-trixie AS build
WORKDIR /checkout
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY examples examples
COPY services services
COPY src src
RUN sed -nE '/^[a-z]/ { s/ \\$//; p }' requirements.lock > constraints.txt \
    && python -m venv /opt/knotary \
    && /opt/knotary/bin/pip install --no-cache-dir --constraint constraints.txt '.[mysql,postgresql]'

FROM python:3.11-slim-trixie
# Ladybug needs the OpenSSL 3 of libssl3t64.
# Anyone may make a folder in /data, since Compose runs as the owner of the secrets.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libssl3t64 nats-server \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home knotary \
    && install -d -m 1777 /data \
    && install -d /project
COPY --from=build /opt/knotary /opt/knotary
ENV PATH=/opt/knotary/bin:$PATH \
    HOME=/tmp \
    KNOTARY_PROJECT=/project \
    KNOTARY_DATA=/data/knotary \
    KNOTARY_KEYS=/secrets/keys
USER 10001
VOLUME /data
WORKDIR /project
ENTRYPOINT ["knotary"]
