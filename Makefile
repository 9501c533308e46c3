PYTHON ?= python3
VENV ?= .venv
DRIVERS ?= .drivers
BIN := $(VENV)/bin
MINIMUMS ?= .venv-minimums
FRAMEWORKS ?= .venv-frameworks

# These kill and restart processes, run the bundled studies, edit studies between runs, replay
# earlier releases, count false verdicts in hundreds of simulated studies, drive a browser, and run
# the examples of the manual.
SLOW := tests/workers tests/studies tests/trust tests/promises tests/tuning/test_verdicts.py \
	tests/targets/test_opencl_faults.py tests/report/browser tests/manual/test_examples.py
# `make test-drivers` runs these.
KERNELS := tests/targets/device
# These need PyTorch, Triton, Numba or JAX, which have an environment of their own.
TRITON := tests/triton_kernels
FUNCTIONS := tests/frameworks
# Between them, these use every dependency.
BROAD := $(addprefix tests/, \
	api/test_frames.py \
	cli/test_commands.py::test_from_check_to_export \
	formats/test_optuna_storage.py \
	formats/test_study_schema.py \
	formats/test_t1_cuda.py \
	store/test_database.py::test_the_migrations_and_a_new_database_have_the_same_format \
	strategies/test_optuna.py \
	study/test_load.py \
	targets/device/test_argument_values.py \
	targets/test_contract.py \
	targets/test_nvidia_names.py \
	targets/test_opencl_pci.py \
	workers/test_several_devices.py::test_a_cluster_survives_a_lost_worker_and_a_killed_driver \
	workers/test_shared_card.py)

.PHONY: setup environments demo lint
.PHONY: test test-slow test-wine test-drivers test-frameworks test-gpu test-minimums

# The tests start hundreds of processes, which would each compile the package where Python is told
# to write no bytecode.
setup: $(VENV)/installed
	@$(BIN)/python -m compileall -q autotune

# The slower suites make these for themselves. CI makes them ahead, while a core is free.
environments: $(FRAMEWORKS)/installed $(MINIMUMS)/installed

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
	$(BIN)/pytest -q -n 2 $(addprefix --ignore=,$(SLOW) $(KERNELS) $(TRITON) $(FUNCTIONS))

test-slow: setup
	$(BIN)/pytest -q -n 2 $(SLOW)

# The kernel contract and the kernels' features on each OpenCL driver; see docs/drivers.md.
ON_DRIVERS := $(addprefix test-on-,pocl3 pocl7 oclgrind intel rusticl)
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

test-on-pocl3: setup
	OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd $(BIN)/pytest -q -rfs $(KERNELS)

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

# Triton's kernels run in its interpreter here, in the oldest and the newest version that is tested.
test-frameworks: $(FRAMEWORKS)/installed
	PYTHONDONTWRITEBYTECODE= $(FRAMEWORKS)/bin/pytest -q -n 2 $(FUNCTIONS) $(TRITON)
	PYTHONDONTWRITEBYTECODE= PYTHONPATH=$(abspath $(FRAMEWORKS))/newest-triton \
		$(FRAMEWORKS)/bin/pytest -q -n 2 $(TRITON) --ignore=$(TRITON)/test_database.py

$(FRAMEWORKS)/installed: pyproject.toml
	$(PYTHON) -m venv $(FRAMEWORKS)
	$(FRAMEWORKS)/bin/python -m pip install --quiet --no-compile --editable . torch==2.13.0 \
		hypothesis ipykernel jax nbclient numba pytest pytest-xdist
	$(FRAMEWORKS)/bin/python -m pip install --quiet --no-compile --no-deps triton==3.6.0
	$(FRAMEWORKS)/bin/python -m pip install --quiet --no-compile --no-deps --upgrade \
		--target $(FRAMEWORKS)/newest-triton triton==3.9.0
	touch $@

test-gpu: setup $(FRAMEWORKS)/installed
	$(BIN)/pytest -q -rs -m gpu $(addprefix --ignore=,$(TRITON) $(FUNCTIONS))
	$(FRAMEWORKS)/bin/pytest -q -rs tests/gpu/test_functions.py
	TEST_DEVICE=gpu $(FRAMEWORKS)/bin/pytest -q -rs $(TRITON)

# Each dependency is at the lowest version that pyproject.toml allows. Compiling only the modules
# that are imported, and only once, saves most of the time.
test-minimums: $(MINIMUMS)/installed
	PYTHONDONTWRITEBYTECODE= $(MINIMUMS)/bin/pytest -q -n 2 $(BROAD)

$(MINIMUMS)/installed: pyproject.toml tests/minimums.py
	$(PYTHON) -m venv $(MINIMUMS)
	$(MINIMUMS)/bin/python tests/minimums.py > $(MINIMUMS)/requirements.txt
	$(MINIMUMS)/bin/python -m pip install --quiet --no-compile --editable . \
		--requirement $(MINIMUMS)/requirements.txt hypothesis jsonschema pytest pytest-xdist
	touch $@

test-wine: setup
	PYTHON=$(BIN)/python tests/windows/wine.sh

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
