#!/bin/sh
# The one-off steps of docker-compose.yml. Each is safe to run again.
set -eu

case $1 in
secrets)
    if [ ! -s /secrets/postgres ]; then
        od -An -N32 -tx1 /dev/urandom | tr -d ' \n' >/secrets/postgres.new
        chmod 444 /secrets/postgres.new # its readers are different users, and only they mount this volume
        mv /secrets/postgres.new /secrets/postgres
    fi
    ;;
schema)
    SQL_PASSWORD=$(cat /secrets/postgres)
    export SQL_PASSWORD
    for store in temporal:temporal visibility:temporal_visibility; do
        set -- temporal-sql-tool --plugin postgres12 --ep postgres -p 5432 -u temporal --db "${store#*:}"
        "$@" create
        "$@" setup-schema -v 0.0
        "$@" update-schema -d "/etc/temporal/schema/postgresql/v12/${store%:*}/versioned"
    done
    ;;
namespace)
    # The port opens a little before the server answers, and a new namespace takes some seconds to be served.
    for _ in $(seq 60); do
        temporal workflow count --namespace default >/dev/null 2>&1 && exit
        temporal operator namespace create --namespace default --retention 720h || true
        sleep 2
    done
    exit 1
    ;;
esac
