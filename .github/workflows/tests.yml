name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.14"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Install Mesa's EGL, which MuJoCo draws with
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri libopengl0
      - run: make lint
        if: matrix.python == '3.11'
      - run: make test

  # These runners have no OpenGL, so they test what `make test-windows` does.
  core:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        run: |
          plugins=()
          for folder in plugins/*/; do plugins+=(-e "$folder"); done
          python -m pip install -r requirements-dev.txt -e ".[compiled,render,video,images,arrays]" "${plugins[@]}"
      - run: python -m pytest -n auto -m "not heavy" tests plugins/classic_control plugins/toy_text
