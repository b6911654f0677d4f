PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
STUBS ?= src

.PHONY: help setup demo test test-long test-cypher test-faults test-cluster bench lint docs stubs check-stubs check-install lock

help: ## List the targets
	@grep -E '^[a-z-]+:.*## ' Makefile | sed -E 's/:.*## /\t/' | expand -t 16

setup: $(READY) ## Make .venv, with the locked dependencies and Knotary itself

$(READY): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(0 if (3, 11) <= sys.version_info < (3, 15) else "Knotary needs Python 3.11 to 3.14: make PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --require-hashes --no-deps -r requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@

demo: $(READY) ## Build the example firm; in a terminal, serve it until Ctrl-C
	@if [ -t 0 ]; then $(BIN)/knotary demo; else $(BIN)/knotary demo --no-serve; fi

test: $(READY) ## Run the tests
	@# The tests start hundreds of processes, each of which would compile these where Python may not cache them.
	@$(BIN)/python -m compileall -q src services
	@# A file's tests share their projects, so each file stays in one process. A third fills the others' waits.
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

test-long: $(READY) ## Run the tests that are too long for `make test`, and the seeded ones over many more histories
	@$(BIN)/python -m compileall -q src services
	$(BIN)/pytest -m long --numprocesses 2 --dist loadfile --ignore tests/faults --ignore tests/cluster
	KNOTARY_TEST_HISTORIES=60 KNOTARY_TEST_EXAMPLES=20 KNOTARY_TEST_NIGHTS=30 \
		$(BIN)/pytest --numprocesses 2 $$(grep -rlE --include='test_*.py' 'KNOTARY_TEST_(HISTORIES|EXAMPLES|NIGHTS)' tests)

test-cypher: $(READY) ## Compare the answers to generated queries with a naive interpreter's, on fresh and amended databases
	PYTHONPATH=tests $(BIN)/python -m differential
	PYTHONPATH=tests $(BIN)/python -m differential --reports --queries 400
	PYTHONPATH=tests $(BIN)/python -m differential --nights 100 --queries 2000

test-faults: $(READY) ## Kill, hang and starve every process under load, and check that nothing is lost
	@$(BIN)/python -m compileall -q src services
	$(BIN)/pytest -m 'long or not long' --numprocesses 2 tests/faults

test-cluster: $(READY) ## Run the deployment for many machines on loopback, and kill each leader
	@$(BIN)/python -m compileall -q src services
	$(BIN)/pytest -m 'long or not long' tests/cluster

bench: $(READY) ## Measure speed and memory against baselines; PARTS="builds reads" chooses
	GRPC_VERBOSITY=NONE $(BIN)/python -m benchmarks $(PARTS)

lint: $(READY) check-stubs ## Run ruff, mypy, import-linter and buf
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/buf lint

docs: $(READY) ## Generate docs/commands.md from the commands' help
	$(BIN)/python tests/command_reference.py

stubs: $(READY) ## Generate the Python stubs from proto/
	rm -f $(STUBS)/knotary/v1/*_pb2*
	PATH="$(CURDIR)/$(BIN):$$PATH" python -m grpc_tools.protoc -I proto --python_out=$(STUBS) \
		--grpc_python_out=$(STUBS) --mypy_out=quiet:$(STUBS) --mypy_grpc_out=quiet:$(STUBS) proto/knotary/v1/*.proto
	for file in $$(grep -L '^service ' proto/knotary/v1/*.proto); do \
		rm $(STUBS)/knotary/v1/$$(basename $$file .proto)_pb2_grpc.py*; done

check-stubs: $(READY) ## Fail if the committed stubs are stale
	@fresh=$$(mktemp -d) && trap 'rm -rf "$$fresh"' EXIT && $(MAKE) --silent stubs STUBS=$$fresh && \
		diff -r -x __init__.py -x __pycache__ $$fresh/knotary/v1 src/knotary/v1

check-install: $(READY) ## Install the wheel, then the git URL, outside the checkout, and run the demo with each
	bash .ci/check-install

lock: ## Resolve the dependencies again
	$(BIN)/uv pip compile --quiet --universal --generate-hashes --no-header --python-version 3.11 \
		pyproject.toml --all-extras --group dev --output-file requirements.lock
