# Checked with actionlint. It has not run on GitHub yet, so the macOS job may need mending.
name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@v7
      - uses: actions/setup-node@v6
        with:
          node-version: 26
      - name: Install bubblewrap, and allow its namespaces
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -q
          sudo apt-get install -qy bubblewrap tmux
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install tmux
        if: runner.os == 'macOS'
        run: brew install tmux
      - run: uv sync
      - name: Lint
        if: runner.os == 'Linux'
        run: uv run ruff check . && uv run ruff format --check . && uv run mypy && uv run lint-imports
      - run: uv run pytest
