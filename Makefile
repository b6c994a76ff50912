# CMake does the building. These are the commands that the README names.
TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/torchmake/dev
PYTHON := $(TOOLS)/bin/python
CXX_FILES = $(shell find src tests examples -name '*.[ch]pp' -o -name '*.cu')

.PHONY: program demo test lab lint format bench clean packages environment

program: packages
	cmake --preset release
	cmake --build build --target torchmake --parallel $(shell nproc)

packages:
	@scripts/setup packages

environment: packages
	@scripts/setup test-packages
	@scripts/setup environment "$(TOOLS)"

demo: program environment
	USE_CUDA=$(or $(USE_CUDA),0) build/torchmake build examples/axpy --python "$(PYTHON)"
	cd / && "$(PYTHON)" "$(CURDIR)/examples/run_axpy.py"

test: program environment
	cmake --build build --target unit_tests --parallel $(shell nproc)
	build/unit_tests --gtest_brief=1
	"$(PYTHON)" -m pytest -q -n 2

lab: program environment
	"$(PYTHON)" -m pytest -q -m "slow or not slow" tests/lab

lint: environment
	@scripts/setup linters
	clang-format-19 --dry-run --Werror $(CXX_FILES)
	"$(PYTHON)" -m ruff format --check
	"$(PYTHON)" -m ruff check
	"$(PYTHON)" -m mypy $(shell find src bench -name '*.py')
	shellcheck .ci/run scripts/setup
	cmake --preset release
	run-clang-tidy-19 -quiet -p build -j $(shell nproc) -extra-arg=-Wno-error 'unity_|main\.cpp'

format: environment
	clang-format-19 -i $(CXX_FILES)
	"$(PYTHON)" -m ruff format

# A benchmark is a script in bench/ that takes the program's path. Those without a main() are shared code.
bench: program environment
	for script in $$(grep -l '^def main' bench/*.py); do "$(PYTHON)" $$script build/torchmake || exit; done

clean:
	rm -rf build
