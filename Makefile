# Each target first installs what it needs; scripts/setup says what that is.
export PATH := $(PATH):$(HOME)/.cargo/bin
CARGO := scripts/with-llvm cargo

.PHONY: run test test-python lint book bench install wheel setup

run: setup
	$(CARGO) run --release --locked -- sample:four-cluster

test: setup
	$(CARGO) test --locked

test-python: setup
	$(CARGO) test --locked --no-run
	scripts/test-python

lint: setup
	cargo fmt --check
	$(CARGO) clippy --locked --all-targets -- -D warnings
	scripts/lint-python

book:
	scripts/mdbook build book

bench: setup
	$(CARGO) bench --locked

install: setup
	$(CARGO) install --locked --path .

wheel: setup
	$(CARGO) build --release --locked
	scripts/with-llvm scripts/build-wheel target/release/wavepong

setup:
	@scripts/setup
