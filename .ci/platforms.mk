# Other compilers, Pythons and systems, tried from Linux. Each target rebuilds only what has changed.
.PHONY: clang newest-python windows macos

NEWEST_PYTHON := 3.15
WINDOWS_PYTHON := 3.14

# Installs the project, with the extras $(2), into the environment build/$(1).
install = PATH="$(CURDIR)/build/$(1)/bin:$$PATH" build/$(1)/bin/python -m pip install -q \
	--no-build-isolation -Cbuild-dir=build/$(1)/cmake '.$(2)'

# Builds the extension in build/$(1)/cmake for the Python whose headers are in $(2), without running
# that Python. $(3) has the other CMake options.
define cross
	PATH="$(CURDIR)/build/cross/bin:$$PATH" cmake -S . -B build/$(1)/cmake -G Ninja \
		-DSKBUILD=ON -DCMAKE_BUILD_TYPE=Release -DPYBIND11_USE_CROSSCOMPILING=ON \
		-Dpybind11_DIR="$$(build/cross/bin/python -m pybind11 --cmakedir)" \
		-DPython_INCLUDE_DIR="$(CURDIR)/$(2)" -DPYTHON_IS_DEBUG=OFF -DPYTHON_MODULE_DEBUG_POSTFIX= $(3)
	build/cross/bin/cmake --build build/$(1)/cmake
endef

# Needs Debian's clang-16, libc++-16-dev and libc++abi-16-dev, or their like. Optimising would take
# most of the time.
clang: build/clang/bin/python
	$< -m pip install -q --group build
	CXX=clang++-16 CXXFLAGS=-stdlib=libc++ $(call install,clang) \
		-Ccmake.define.CMAKE_CXX_FLAGS_RELEASE=-O0
	$< .ci/check_install.py

# With its cache from an earlier build, CMake does not find this Python. The objects are kept.
newest-python: build/python$(NEWEST_PYTHON)/installed
	rm -f $(<D)/cmake/CMakeCache.txt
	$(call install,python$(NEWEST_PYTHON),[$(EXTRAS)])
	$(<D)/bin/python .ci/check_install.py
	$(<D)/bin/python -m pytest $(PYTEST_FLAGS)

build/python$(NEWEST_PYTHON)/installed: pyproject.toml
	rm -rf $(@D)
	$(CONDA) create -y -q -p "$(CURDIR)/$(@D)" -c conda-forge python=$(NEWEST_PYTHON) pip
	$(@D)/bin/python -m pip install -q --group build --group test
	touch $@

# Needs Debian's wine, wine64 and g++-mingw-w64-x86-64-posix, or their like. Wine 8 lacks functions
# of ucrtbase, which Python brings with it, and of propsys, which nothing here needs. OpenBLAS's
# threads sometimes crash under it.
WINDOWS := build/windows/python
WINDOWS_SITE := $(WINDOWS)/Lib/site-packages
WINE := WINEPREFIX="$(CURDIR)/build/windows/wine" WINEDEBUG=-all OPENBLAS_NUM_THREADS=1 \
	WINEDLLOVERRIDES="ucrtbase=n,b;propsys,winegstreamer,mscoree,mshtml,winedbg.exe=" \
	WINEPATH="$(CURDIR)/$(WINDOWS);$(CURDIR)/$(WINDOWS)/Library/bin" wine

# Python needs its three standard streams to be pipes or a terminal under wine.
windows: SHELL := bash -o pipefail
windows: build/windows/installed
	$(call cross,windows,$(WINDOWS)/include,-DCMAKE_SYSTEM_NAME=Windows \
		-DCMAKE_CXX_COMPILER=x86_64-w64-mingw32-g++-posix -DCMAKE_MODULE_LINKER_FLAGS=-static \
		-DPython_LIBRARY="$(CURDIR)/$(WINDOWS)/libs/python$(subst .,,$(WINDOWS_PYTHON)).lib" \
		-DPYTHON_MODULE_EXTENSION=.pyd)
	rm -rf $(WINDOWS_SITE)/manyarms
	cp -r python/manyarms $(WINDOWS_SITE)
	cp build/windows/cmake/_core.pyd $(WINDOWS_SITE)/manyarms
	: | $(WINE) $(WINDOWS)/python.exe .ci/check_install.py -m manyarms 2>&1 | cat
	: | $(WINE) $(WINDOWS)/python.exe -m pytest $(PYTEST_FLAGS) 2>&1 | cat

build/windows/installed: build/cross/installed $(wildcard .ci/wine/*)
	rm -rf $(WINDOWS)
	$(CONDA) create -y -q -p "$(CURDIR)/$(WINDOWS)" --platform win-64 -c conda-forge \
		python=$(WINDOWS_PYTHON)
	build/cross/bin/uv pip install -q --python build/cross/bin/python --target $(WINDOWS_SITE) \
		--python-platform x86_64-pc-windows-msvc --python-version $(WINDOWS_PYTHON) \
		--only-binary :all: -r pyproject.toml --all-extras --group test
	cp .ci/wine/sitecustomize.py $(WINDOWS_SITE)
	x86_64-w64-mingw32-gcc-posix -shared -o $(WINDOWS)/bcryptprimitives.dll .ci/wine/process_prng.c
	$(WINE) winecfg -v win10
	touch $@

# A module for macOS links with symbols undefined, since Python supplies its own when it loads it.
# Zig links it only as a shared library.
MACOS := $(CURDIR)/build/macos/tools/bin
ZIG := $(CURDIR)/build/cross/bin/python;-m;ziglang

macos: build/macos/installed
	$(call cross,macos,build/macos/tools/include/python$(NEWEST_PYTHON),-DCMAKE_SYSTEM_NAME=Darwin \
		-DCMAKE_CXX_COMPILER="$(ZIG);c++;-target;aarch64-macos.12.0" -DCMAKE_CXX_FLAGS=-g0 \
		-DCMAKE_AR="$(MACOS)/llvm-ar" -DCMAKE_RANLIB="$(MACOS)/llvm-ranlib" \
		-DCMAKE_STRIP="$(MACOS)/llvm-strip" -DCMAKE_INSTALL_NAME_TOOL="$(MACOS)/llvm-install-name-tool" \
		-DCMAKE_MODULE_LINKER_FLAGS=-shared -DPYTHON_MODULE_EXTENSION=.so)
	"$(MACOS)/llvm-nm" --undefined-only --demangle build/macos/cmake/_core.so > build/macos/undefined
	! grep manyarms build/macos/undefined
	@echo "No symbol of manyarms is undefined."

build/macos/installed: build/cross/installed
	rm -rf build/macos/tools
	$(CONDA) create -y -q -p "$(CURDIR)/build/macos/tools" -c conda-forge \
		llvm-tools python=$(NEWEST_PYTHON)
	touch $@
