# uv is taken from the path, or installed into .tools/ from PyPI.
UV := $(or $(shell command -v uv),.tools/bin/uv)

.PHONY: demo test lint browser

demo: $(UV)  ## Open the web app on a simulated log
	$(UV) run --locked --no-dev ripplecast demo

test: $(UV) browser  ## Run every test
	$(UV) run --locked --all-extras pytest -n auto --maxprocesses 4 --dist loadfile

lint: $(UV)  ## Check style, types and layers
	$(UV) run --locked --all-extras ruff check
	$(UV) run --no-sync ruff format --check
	$(UV) run --no-sync mypy
	$(UV) run --no-sync lint-imports
	$(UV) run --no-sync npm --prefix web run types
	npm --prefix web run check

browser: $(UV)
	$(UV) run --locked --all-extras python -m scripts.install_browser

.tools/bin/uv:
	python3 -m pip install --quiet --target .tools uv || \
		curl -LsSf https://astral.sh/uv/install.sh | UV_UNMANAGED_INSTALL=.tools/bin sh
