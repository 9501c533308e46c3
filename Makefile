PYTHON ?= python3
VENV ?= .venv
DRIVERS ?= .drivers
BIN := $(VENV)/bin

# These kill and restart processes, run the bundled studies, edit studies between runs, and replay
# earlier releases.
SLOW := tests/workers tests/studies tests/trust tests/promises

.PHONY: setup demo test test-slow test-wine test-drivers test-gpu lint

setup: $(VENV)/installed

$(VENV)/installed-for-demo: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[pocl]'
	touch $@

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[pocl,cuda,dev]'
	touch $@ $(VENV)/installed-for-demo

demo: $(VENV)/installed-for-demo
	$(BIN)/autotune run reduction

test: setup
	$(BIN)/pytest -q -n 2 $(addprefix --ignore=,$(SLOW))

test-slow: setup
	$(BIN)/pytest -q -n 2 $(SLOW)

# The kernel contract and the kernels' features on each OpenCL driver; see docs/drivers.md.
ON_DRIVERS := $(addprefix test-on-,pocl7 oclgrind intel pocl3 rusticl)
CONTRACT := tests/targets/device/test_kernel_contract.py
FEATURES := $(patsubst %,tests/targets/device/test_%.py,\
	argument_values images layouts cache_and_untimed merging)
# Mistakes in a study are found before a driver is asked, and the examples are slow on a simulator.
ON_A_DRIVER = $(BIN)/pytest -q -rfs -k 'not mistake and not manual' $(CONTRACT)
SILENT_FAULTS := $(addprefix tests/workers/test_driver_caches.py::test_a_,\
	kernel_is_not_taken_for_another check_that_did_not_run_has_not_passed)
.PHONY: $(ON_DRIVERS)

test-drivers: setup
	$(MAKE) --jobs 2 --keep-going --output-sync --no-print-directory $(ON_DRIVERS)

# `make test` runs the features on this one.
test-on-pocl3: setup
	OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd $(ON_A_DRIVER)

test-on-pocl7: setup $(DRIVERS)/pocl7/installed
	OCL_ICD_VENDORS=$(abspath $(DRIVERS))/pocl7/etc/OpenCL/vendors/pocl.icd \
		$(ON_A_DRIVER) $(FEATURES) $(SILENT_FAULTS)

test-on-intel: setup $(DRIVERS)/intel/installed
	OCL_ICD_VENDORS=$(abspath $(DRIVERS))/intel/etc/OpenCL/vendors/intel-ocl-cpu.icd \
		LD_LIBRARY_PATH=$(abspath $(DRIVERS))/intel/lib $(ON_A_DRIVER) $(FEATURES)

test-on-oclgrind: setup
	OCL_ICD_VENDORS=/usr/lib/oclgrind/liboclgrind-rt-icd.so TEST_DEVICE=oclgrind \
		$(ON_A_DRIVER) $(FEATURES)

# The tests of the other features expect a driver whose timer works.
test-on-rusticl: setup
	OCL_ICD_VENDORS=/etc/OpenCL/vendors/rusticl.icd RUSTICL_ENABLE=llvmpipe LP_CL=1 \
		$(ON_A_DRIVER) $(filter %values.py %merging.py,$(FEATURES))

$(DRIVERS)/pocl7/installed: PACKAGE = pocl-cpu=7
$(DRIVERS)/intel/installed: PACKAGE = intel-opencl-rt
$(DRIVERS)/%/installed:
	micromamba create --quiet --yes --prefix $(abspath $(@D)) --channel conda-forge $(PACKAGE)
	touch $@

test-gpu: setup
	$(BIN)/pytest -q -rs -m gpu

test-wine: setup
	PYTHON=$(BIN)/python tests/windows/wine.sh

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
