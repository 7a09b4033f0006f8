# The image in which commands run, unless the user or the project has another.
ARG BASE=node:26-trixie-slim
FROM $BASE

ARG PACKAGES="build-essential ca-certificates curl fd-find git jq pkg-config procps python-is-python3 python3-dev python3-pip python3-venv ripgrep unzip"
RUN dpkg -s $PACKAGES >/dev/null 2>&1 || { \
        apt-get update && apt-get install -y --no-install-recommends $PACKAGES && rm -rf /var/lib/apt/lists/*; }
RUN ln -sf /usr/bin/fdfind /usr/local/bin/fd

# pip installs into the project's own home folder, so the system's Python is in no danger.
ENV LANG=C.UTF-8 PIP_BREAK_SYSTEM_PACKAGES=1
