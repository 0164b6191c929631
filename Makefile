# Each target makes the environment that it needs under build/.
PYTHON ?= python3

SOURCES := pyproject.toml CMakeLists.txt \
	$(shell find cpp python -type f \( -name '*.?pp' -o -name '*.py' -o -name '*.pyi' \))
CPP := $(shell find cpp tests bench -name '*.?pp')
WHEEL = $$(echo dist/*.whl)

.PHONY: demo test lint dev bench wheel clean

demo: build/demo/installed
	build/demo/bin/manyarms run --policy ucb-air --policy kl-air --beta 1 --horizon 1e9 \
		--replications 20 --seed 1 --plot demo.png
	@echo "The picture is in demo.png"

test: build/test/installed
	build/test/bin/python -m pytest -n auto

lint: build/test/installed build/lint/installed
	build/lint/bin/ruff check .
	build/lint/bin/ruff format --check .
	build/lint/bin/clang-format --dry-run --Werror $(CPP)
	build/test/bin/mypy
	build/test/bin/stubtest manyarms._core
	printf '%s\n' $(filter %.cpp,$(CPP)) | xargs -P 2 -I FILE build/lint/bin/clang-tidy --quiet FILE \
		-- -std=c++20 -Icpp $$(build/lint/bin/python -m pybind11 --includes | sed 's/-I/-isystem /g')

# An editable install. Run it again to rebuild what changed in cpp/.
dev: build/dev/bin/python
	build/dev/bin/pip install -q --group build --group lint --group test
	build/dev/bin/pip install -q --no-build-isolation -Cbuild-dir=build/cmake -e '.[plot,frames,cluster]'

bench: build/test/installed build/peer/installed
	PEER_PYTHON=build/peer/bin/python build/test/bin/python -m pytest bench

wheel: build/wheel.built
	rm -rf wheelhouse
	PATH="$(CURDIR)/build/tools/bin:$$PATH" auditwheel repair --wheel-dir wheelhouse $(WHEEL)

clean:
	rm -rf build dist wheelhouse demo.png

.PRECIOUS: build/%/bin/python
build/%/bin/python:
	$(PYTHON) -m venv build/$*
	$@ -m pip install -q 'pip>=25.1'

build/tools/installed build/lint/installed build/peer/installed: \
		build/%/installed: build/%/bin/python pyproject.toml
	$< -m pip install -q --group $*
	touch $@

# The wheel is built from the sdist, so the tests run on what ships.
build/wheel.built: build/tools/installed $(SOURCES)
	rm -rf dist
	build/tools/bin/python -m build
	touch $@

build/demo/installed: build/demo/bin/python build/wheel.built
	$< -m pip install -q "$(WHEEL)[plot]"
	$< -m pip install -q --force-reinstall --no-deps $(WHEEL)
	touch $@

build/test/installed: build/test/bin/python build/wheel.built
	$< -m pip install -q --no-compile --group test "$(WHEEL)[plot,frames,cluster]"
	$< -m pip install -q --force-reinstall --no-deps $(WHEEL)
	touch $@
