# Builds an extension's wheel on a runner without a GPU. Copy it to .github/workflows/, and set the repository's
# variable TORCHMAKE_URL to where you keep the static program.
name: wheel
on: [push, pull_request]

jobs:
  wheel:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: recursive
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/ccache
            ~/.cache/torchmake
          key: torchmake-${{ github.sha }}
          restore-keys: torchmake-
      - name: Install
        env:
          TORCHMAKE_URL: ${{ vars.TORCHMAKE_URL }}
        run: |
          curl --fail --location "$TORCHMAKE_URL" | sudo install /dev/stdin /usr/local/bin/torchmake
          sudo apt-get update && sudo apt-get install -y ccache
          python -m pip install torch
      # --yes lets it fetch nvcc and the missing build tools. Each finding marks its line in the pull request.
      - run: torchmake build --wheel --arch '8.0;9.0' --yes --format github
      - run: torchmake inspect dist/*.whl --gpu A100 --gpu H100
      - if: failure()
        run: torchmake explain --markdown build/.torchmake/build.log >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        with:
          path: dist/*.whl
