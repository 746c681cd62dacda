# libFuzzer on every parser, under ASan and UBSan. Seeds are in tests/fuzz/seeds/<name>/.

PACKAGES += clang libclang-rt-dev

FUZZERS ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 600
FUZZ = $(SUBMAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' \
	run-fuzzers

.PHONY: fuzz check-fuzz run-fuzzers

fuzz:
	@$(FUZZ) FUZZ_OPTIONS=-max_total_time=$(FUZZ_SECONDS)

# The same inputs every time, so it starts from the seeds alone.
check-fuzz:
	@rm -rf $(BUILD)/fuzz/corpus
	@$(FUZZ) FUZZ_OPTIONS='-seed=1 -runs=30000'

$(BUILD)/obj/tests/fuzz/fuzz_options.o: OWN_CFLAGS += $(COLLECTD_CFLAGS)
$(BUILD)/fuzz_options: $(call objects,src/plugin/option.c)
$(BUILD)/fuzz_%: $(BUILD)/obj/tests/fuzz/fuzz_%.o $(CORE)
	$(LINK) -fsanitize=fuzzer -o $@ $(filter %.o,$^) $(CORE) $(CORE_LIBS)

run-fuzzers: $(FUZZERS:%=run-fuzzer-%)
run-fuzzer-%: $(BUILD)/fuzz_%
	@mkdir -p $(BUILD)/corpus/$*
	@$< $(FUZZ_OPTIONS) -timeout=30 -artifact_prefix=$<- $(BUILD)/corpus/$* tests/fuzz/seeds/$* \
		>$<.log 2>&1 || { tail -n 40 $<.log; exit 1; }
	@echo "fuzz_$*: $$(grep '^Done' $<.log)"
