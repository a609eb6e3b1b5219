#!/usr/bin/env bash
# Runs the tests of the PostgreSQL driver and collectors once for each server whose bin folder is given.
# With no arguments it takes those in /usr/lib/postgresql.
set -euo pipefail
(($#)) || set -- /usr/lib/postgresql/*/bin
root=$(dirname "$0")/../../..

failed=0
for bin in "$@"; do
  bin=$(cd "$bin" && pwd)
  "$bin/postgres" --version
  PATH=$bin:$PATH go test -C "$root" -count=1 ./sdk/postgres ./plugins/postgresql ./host/acceptance/postgresql || failed=1
done
exit "$failed"
