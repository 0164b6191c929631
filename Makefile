# Each target makes the environment that it needs under build/.
PYTHON ?= python3
CONDA ?= micromamba
PYTEST_FLAGS ?= -n auto --dist worksteal

SOURCES := pyproject.toml CMakeLists.txt \
	$(shell find cpp python -type f \( -name '*.?pp' -o -name '*.py' -o -name '*.pyi' \))
CPP := $(shell find cpp tests bench -name '*.?pp')
WHEEL = $$(echo dist/*.whl)
EXTRAS := plot,frames,cluster,compiled

.PHONY: demo test docs tutorials lint lint-python lint-cpp dev bench wheel manylinux check-wheel sanitize arm clean

demo: build/demo/installed
	build/demo/bin/manyarms run --policy ucb-air --policy kl-air --beta 1 --horizon 1e9 \
		--replications 20 --seed 1 --plot demo.png
	@echo "The picture is in demo.png"

test: build/test/installed
	build/test/bin/python -m pytest $(PYTEST_FLAGS)

# The site is in build/site. Sphinx reads the docstrings of the installed package.
docs: build/test/installed
	build/test/bin/python -m pip install -q --no-compile --group docs
	rm -rf build/site
	build/test/bin/python -m sphinx --quiet --fail-on-warning --fresh-env \
		--doctree-dir build/doctrees docs build/site

# Rewrites the output and the figures that the tutorials and the README show.
tutorials: build/test/installed
	build/test/bin/python -m pytest tests/test_manual.py -k shown --regenerate

lint: lint-python lint-cpp

lint-python: build/test/installed build/lint/installed
	build/lint/bin/ruff check .
	build/lint/bin/ruff format --check .
	PYTHONPATH=python build/lint/bin/lint-imports --no-cache
	build/test/bin/mypy
	build/test/bin/stubtest manyarms._core

# clang-tidy spends its time on the standard headers, so it reads all of cpp/ as one unit.
TIDY_UNIT := cpp/bindings/module.cpp
TIDY_FLAGS = -std=c++20 -Wall -Wextra -Icpp -DMANYARMS_VERSION='"0"' \
	$$(build/lint/bin/python -m pybind11 --includes | sed 's/-I/-isystem /g')

lint-cpp: build/lint/installed
	build/lint/bin/clang-format --dry-run --Werror $(CPP)
	build/lint/bin/clang-tidy --quiet $(TIDY_UNIT) -- $(TIDY_FLAGS) \
		$(addprefix -include ,$(filter-out $(TIDY_UNIT),$(filter cpp/%.cpp,$(CPP))))
	for file in $(filter tests/%.cpp bench/%.cpp,$(CPP)); do \
		build/lint/bin/clang-tidy --quiet $$file -- $(TIDY_FLAGS) || exit; done

# An editable install. Run it again to rebuild what changed in cpp/.
dev: build/dev/bin/python
	$< -m pip install -q --group build --group lint --group test
	PATH="$(CURDIR)/build/dev/bin:$$PATH" $< -m pip install -q --no-build-isolation \
		-Cbuild-dir=build/cmake -e '.[$(EXTRAS)]'

bench: build/test/installed build/peer/installed
	build/test/bin/python -m pip install -q --group bench
	PEER_PYTHON=build/peer/bin/python build/test/bin/python -m pytest bench

# Repairs the wheel in folder $(1) into wheelhouse/. auditwheel would leave in an RPATH that the
# compiler added, which names a folder on this machine.
define repair
	rm -rf wheelhouse build/repair
	build/tools/bin/wheel unpack --dest build/repair $(1)/*.whl
	build/tools/bin/patchelf --remove-rpath build/repair/*/manyarms/_core*.so
	build/tools/bin/wheel pack --dest-dir build/repair build/repair/*/
	PATH="$(CURDIR)/build/tools/bin:$$PATH" auditwheel repair $(2) build/repair/*.whl
endef

wheel: build/wheel.built
	$(call repair,dist)

# A wheel for glibc 2.17 and later, from conda-forge's compiler.
manylinux: build/tools/installed build/toolchain/installed
	rm -rf build/manylinux
	CXX="$(CURDIR)/build/toolchain/bin/x86_64-conda-linux-gnu-g++" \
		LDFLAGS="-static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL" \
		build/tools/bin/python -m build --outdir build/manylinux
	$(call repair,build/manylinux,--plat manylinux_2_17_x86_64)

# The wheel in wheelhouse/, in a new environment with no extras and no compiler on PATH.
check-wheel:
	$(PYTHON) -m venv --clear build/bare
	PATH="$(CURDIR)/build/bare/bin" build/bare/bin/pip install -q --only-binary :all: wheelhouse/*.whl
	PATH="$(CURDIR)/build/bare/bin" build/bare/bin/python .ci/check_install.py

# Builds tests/native/ in build/$(1), with the compiler flags $(2) and the CMake options $(3).
define native
	PATH="$(CURDIR)/build/build/bin:$$PATH" cmake -S . -B build/$(1) -G Ninja \
		-DCMAKE_CXX_FLAGS="$(2)" $(3)
	build/build/bin/cmake --build build/$(1)
endef

SANITIZE := -O1 -g1 -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS

sanitize: build/build/installed
	$(call native,asan,$(SANITIZE) -fsanitize=address -fsanitize=undefined -fsanitize=float-cast-overflow)
	build/asan/check
	$(call native,tsan,$(SANITIZE) -fsanitize=thread)
	build/tsan/check

# Needs Debian's g++-aarch64-linux-gnu and qemu-user, or their like.
arm: build/build/installed
	$(call native,arm,-O3 -static,-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++)
	qemu-aarch64 build/arm/check

include .ci/platforms.mk

clean:
	rm -rf build dist wheelhouse demo.png

.PRECIOUS: build/%/bin/python
build/%/bin/python:
	$(PYTHON) -m venv build/$*
	$@ -m pip install -q 'pip>=25.1'

# Each of these holds the dependency group of its name.
$(foreach group,build cross lint peer tools,build/$(group)/installed): \
		build/%/installed: build/%/bin/python pyproject.toml
	$< -m pip install -q --group $*
	touch $@

build/toolchain/installed:
	$(CONDA) create -y -q -p "$(CURDIR)/$(@D)" -c conda-forge gxx_linux-64=14 sysroot_linux-64=2.17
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
	$< -m pip install -q --no-compile --group test "$(WHEEL)[$(EXTRAS)]"
	$< -m pip install -q --force-reinstall --no-deps $(WHEEL)
	touch $@
