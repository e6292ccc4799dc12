# The C core's targets, for the Makefile to include.
CORE := runtime/core
CORE_LIBRARY := $(sort $(filter-out $(CORE)/wasm.c $(CORE)/example.c,$(wildcard $(CORE)/*.c)))
CORE_WASM ?= $(CORE)/svdcnn.wasm
SHARED_KERNELS := $(CORE)/kernels_rows.c $(CORE)/kernels_scores.c
TIDY := clang-tidy --quiet --config-file=$(CORE)/.clang-tidy

.PHONY: test-core lint-core wasm

# The oldest GCC and Clang of conda-forge, and GCC 11.2, whose _mm_loadu_si32 is faulty.
# Their tests skip where there is no micromamba.
OLD_COMPILERS := gcc_impl_linux-64=7.3.0 gcc_impl_linux-64=11.2.0 clang=8.0.0
COMPILERS_INSTALLED := $(if $(and $(shell command -v micromamba),$(filter Linux-x86_64,$(shell uname -s)-$(shell uname -m))),build/compilers/.installed)

test-core: $(INSTALLED) $(COMPILERS_INSTALLED)
	"$(BIN)/pytest" -q -n auto --maxprocesses 4 -m core

# With no dependencies, which would double the download: this machine's assembler and C library serve.
build/compilers/.installed: tests/core/core.mk
	for package in $(OLD_COMPILERS); do \
		micromamba create -q -y --no-deps -c conda-forge -p "$(CURDIR)/$(@D)/$$(echo $$package | tr = -)" $$package || exit; \
	done
	touch $@

# Each set of kernels is seen only by its own target.
lint-core:
	clang-format --dry-run --Werror --style=file:$(CORE)/.clang-format $(CORE)/*.[ch] runtime/python/*.[ch] \
		$(wildcard tests/core/*.c tests/core/*/*.c scripts/speed/*.[ch])
	$(TIDY) $(CORE_LIBRARY) $(CORE)/example.c $(wildcard tests/core/*.c) -- -std=c99 -I$(CORE)
	$(TIDY) runtime/python/*.c -- -std=c99 -I$(CORE) -isystem "$$($(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))')"
	$(TIDY) $(CORE)/kernels_arm.c $(SHARED_KERNELS) -- -std=c99 --target=aarch64-linux-gnu -ffreestanding
	$(TIDY) $(CORE)/kernels_wasm.c $(SHARED_KERNELS) $(CORE)/wasm.c -- -std=c99 --target=wasm32 -msimd128

# Run it after any change to the C, with Debian 12's Clang 14. A test builds the file again and compares.
# LLVM's strength reduction keeps offsets out of WebAssembly's loads, which costs a browser an addition each.
# Its unrolling, beyond the loops that ask for it, costs kilobytes and saves no time.
wasm:
	clang-14 --target=wasm32 -msimd128 -mbulk-memory -std=c99 -O2 -fno-unroll-loops -mllvm -disable-lsr \
		-DSVDCNN_NO_PLAIN -Wall -Wextra -Werror -nostdlib -Wl,--no-entry,--strip-all,--stack-first \
		$(CORE_LIBRARY) $(CORE)/wasm.c -o "$(CORE_WASM)"
	chmod a-x "$(CORE_WASM)"
