# Each target works as the first command on a machine with Rust; `lint` needs Python 3 and Node.js 26 too.

.PHONY: build run test test-agents test-upgrade lint bench soak fuzz package toolchain

PLUGINS := $(patsubst plugins/%/plugin.toml,--package=witty-plugin-%,$(wildcard plugins/*/plugin.toml))
BUILT := $(abspath $(or $(CARGO_TARGET_DIR),target))

build: toolchain
	cargo build --release --locked --target-dir "$(BUILT)"

run: build
	"$(BUILT)/release/witty"

test: toolchain
	cargo test --workspace --locked

# Installs the real agents, and runs them against mock models in a loopback-only network namespace.
test-agents: build
	agents=$$(scripts/agent-clis) && tools=$$(scripts/node-tools) && \
		AGENTS_BIN="$$agents" AGENTS_PATH="$(BUILT)/release:$$agents:$$tools/.bin" \
		PATH="$(BUILT)/release:$$PATH" cargo test --locked --package witty-agent-tests \
		--config 'target."cfg(unix)".runner = "$(CURDIR)/tests/agents/isolate"' \
		-- --ignored --test-threads 1 $(TESTS)

# Restarts a running server of the commit FROM into this build. OLD_WITTY=PATH names a build of it.
FROM ?= ae33eb3
test-upgrade: toolchain
	old="$(abspath $(OLD_WITTY))" && old=$${old:-$$(scripts/build-commit "$(FROM)" "$(BUILT)/upgrade")} && \
		OLD_WITTY="$$old" cargo test --workspace --locked --test e2e -- --ignored release::upgrade

# Plugins are checked a second time for Wasm, the target that they run on.
lint: toolchain
	cargo fmt --all --check
	scripts/licences >/dev/null
	scripts/check_layers.py
	cargo clippy --workspace --all-targets --locked -- -D warnings
	cargo clippy $(PLUGINS) --locked \
		--target wasm32-unknown-unknown --target-dir target/plugins -- -D warnings
	tools=$$(scripts/python-tools) && PATH="$$tools:$$PATH" $(MAKE) -C examples/links lint && \
		"$$tools/ruff" format --no-cache --check scripts tests && "$$tools/ruff" check --no-cache scripts tests && \
		"$$tools/mypy" --strict --cache-dir target/mypy scripts tests/agents/mocks tests/fixtures
	tools=$$(scripts/node-tools) && "$$tools/.bin/oxlint" --deny-warnings plugins tests && \
		"$$tools/.bin/tsc" --noEmit --strict --allowJs --checkJs --target esnext --module esnext \
		--moduleResolution bundler --typeRoots "$$tools/@types" --types node $$(find plugins -name '*.js')

# `make bench ROWS="throughput commands"` runs only those benchmarks.
bench: toolchain
	PATH="$$(scripts/bench-peers):$$PATH" cargo bench --locked --bench bench -- $(ROWS)

# `make soak MINUTES=5` shortens the run.
soak: toolchain
	cargo bench --locked --bench soak -- $(MINUTES)

# Runs the fuzz tests of `make test` with 100 times as many cases.
fuzz: toolchain
	WITTY_FUZZ_CASES=100 cargo test --release --locked --package witty-terminal --test e2e fuzz::

package: build
	scripts/package

toolchain:
	@scripts/wasm-toolchain
