# The C core's targets, for the Makefile to include.
CORE := runtime/core
CORE_LIBRARY := $(sort $(filter-out $(CORE)/wasm.c $(CORE)/example.c,$(wildcard $(CORE)/*.c)))
CORE_WASM ?= $(CORE)/svdcnn.wasm

.PHONY: test-core lint-core wasm

test-core: $(INSTALLED)
	$(BIN)/pytest -q -n auto --maxprocesses 4 -m core

# The committed file is from Debian 12's Clang 14. With -O2 at the link, Clang would run any wasm-opt on PATH.
wasm:
	mkdir -p $(dir $(CORE_WASM))
	clang-14 --target=wasm32 -msimd128 -mbulk-memory -std=c99 -O2 -mllvm -disable-lsr -Wall -Wextra -Werror -nostdlib \
		-Wl,--no-entry,--strip-all,--stack-first $(CORE_LIBRARY) $(CORE)/wasm.c -o $(CORE_WASM)
	chmod a-x $(CORE_WASM)
