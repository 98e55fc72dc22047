#!/usr/bin/env bash
# Runs each fuzz target in turn: scripts/fuzz.sh [time for each] [packages]. go test runs only their seeds.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=("${@:2}")
for package in $(go list "${packages[@]:-./...}"); do
  for target in $(go test -list '^Fuzz' "$package" | grep '^Fuzz'); do
    printf '\n== %s %s\n' "$package" "$target"
    # By default, shrinking a long history takes all the time there is.
    go test "$package" -run '^$' -fuzz "^$target\$" -fuzztime "${1:-20s}" -fuzzminimizetime 20x
  done
done
