# A vamp worker. Build it from the repository's root. Commands use this image's tools: add your projects' to PACKAGES.
ARG BASE=python:3.14-slim-trixie
FROM $BASE

ARG PACKAGES="bubblewrap build-essential ca-certificates curl git procps ripgrep"
RUN dpkg -s $PACKAGES >/dev/null 2>&1 || { \
        apt-get update && apt-get install -y --no-install-recommends $PACKAGES && rm -rf /var/lib/apt/lists/*; }

COPY . /tmp/vamp
RUN python3 -m venv /opt/vamp && /opt/vamp/bin/pip install --no-cache-dir /tmp/vamp && rm -r /tmp/vamp \
    && ln -s /opt/vamp/bin/vamp /usr/local/bin/vamp \
    && useradd --uid 1000 --home-dir /srv/vamp/user vamp \
    && install -d -o vamp -g vamp -m 700 /srv/vamp /srv/vamp/user /srv/vamp/home /srv/vamp/work

USER vamp
ENV VAMP_HOME=/srv/vamp/home LANG=C.UTF-8
WORKDIR /srv/vamp/work
CMD ["vamp", "worker"]
