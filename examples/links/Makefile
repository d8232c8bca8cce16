# Needs componentize-py and witty on PATH; `lint` needs ruff and mypy too.

WIT ?= ../../wit
OUT ?= build
COMPONENTIZE := componentize-py --quiet -d "$(WIT)" -d world.wit -w example:links/links

.PHONY: plugin lint

plugin:
	mkdir -p "$(OUT)"
	$(COMPONENTIZE) componentize app -o "$(OUT)/component.wasm"
	witty plugin build . --wasm "$(OUT)/component.wasm" -o "$(OUT)/links.wasm"

lint:
	rm -rf "$(OUT)/bindings"
	$(COMPONENTIZE) bindings "$(OUT)/bindings"
	ruff format --no-cache --check app.py
	ruff check --no-cache app.py
	MYPYPATH="$(OUT)/bindings" mypy --strict --follow-imports=silent --cache-dir="$(OUT)/mypy" app.py
