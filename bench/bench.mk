# The benchmarks. The C workloads are built once for each collector, in $(BENCH).

BENCH := $(BUILD)/bench
PACKAGES += libgc-dev
TOOLS += $(BENCH)/compare $(BENCH)/lull $(BENCH)/floor $(BENCH)/scaling
CHECKS += bench-check
.PHONY: bench bench-scaling bench-all bench-check

RUNS ?= 3
SIZES ?= 10M,100M,1G,4G
FLAGS.bench/on_boehm.c := -DUSE_BOEHM
FLAGS.bench/on_none.c := -DUSE_NONE
FLAGS.bench/floors.c := -DUSE_NONE

bench_objects = $(call objects,$(1:%=bench/%.c))
BENCH_SHARED := $(call objects,bench/names.c tools/lab/util.c) $(LIBRARY)
BENCH_PEER_INPUTS := $(addprefix bench/,main.c yardstick.c services.c collector.h workload.h) base/clock.h $(BUILD)/flags
BENCH_PEER = @echo "CC $@"; mkdir -p $(@D) && $(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $(filter %.c,$^)
BENCH_PEERS_FOUND = $(shell pkg-config --exists bdw-gc && echo boehm; command -v go >/dev/null && echo go; \
  command -v javac >/dev/null && command -v java >/dev/null && echo java)

$(BENCH)/compare: $(call bench_objects,compare catalogue measure) $(BENCH_SHARED)
	@$(LINK)
$(BENCH)/lull: $(call bench_objects,main yardstick shapes stores footprints services on_lull) $(LIBRARY)
	@$(LINK)
$(BENCH)/scaling: $(call objects,$(wildcard bench/scaling/*.c) bench/on_lull.c) $(BENCH_SHARED)
	@$(LINK)
$(BENCH)/boehm: $(BENCH_PEER_INPUTS) $(addprefix bench/,shapes.c stores.c footprints.c on_boehm.c)
	$(BENCH_PEER) -DUSE_BOEHM $(shell pkg-config --cflags --libs bdw-gc)
$(BENCH)/floor: $(BENCH_PEER_INPUTS) bench/floors.c bench/on_none.c
	$(BENCH_PEER) -DUSE_NONE
$(BENCH)/go: bench/yardstick.go
	go build -o $@ $<
$(BENCH)/java: bench/Yardstick.java
	javac -d $@ $< && touch $@

bench: ## compare Lull with Boehm, Go and the JVM; narrow it with RUNS=1 ON=lull,boehm WORKLOADS=trees,queue
	@$(MAKE) -s $(JOBS) $(addprefix $(BENCH)/,compare lull floor $(BENCH_PEERS_FOUND))
	@$(BENCH)/compare $(BENCH) '$(BENCH_PEERS_FOUND)' $(call quote,$(RUNS)) $(call quote,$(ON)) $(call quote,$(WORKLOADS))

bench-scaling: ## measure Lull as heap and threads grow; narrow it with PARTS=heap,threads,young,phases,idle,growth,roots SIZES=10M,1G
	@$(MAKE) -s $(JOBS) $(BENCH)/scaling
	@$(BENCH)/scaling $(call quote,$(PARTS)) $(call quote,$(SIZES))

# Every bench-NAME target of any fragment.
BENCH_OTHERS = $(filter-out bench-all bench-check, \
  $(sort $(shell sed -n 's/^\(bench-[a-z-]*\):.*/\1/p' $(filter %.mk,$(MAKEFILE_LIST)))))

# One at a time, even under -j, or they would measure each other.
bench-all: ## run every benchmark
	@for target in bench $(BENCH_OTHERS); do $(MAKE) $$target || exit; done

bench-check: ## build the C benchmarks and check the checksums of the short ones on Lull
	@$(MAKE) $(JOBS) $(BENCH)/scaling
	@$(MAKE) bench BENCH_PEERS_FOUND=boehm RUNS=1 ON=lull WORKLOADS=strings,survival,lists,mutation,barrier,tagged
