// Each test lays out its own /proc and /sys in a temporary folder.
#include "base/machine.h"
#include "tests/support/test.h"

#include <ftw.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#define V1 "sys/fs/cgroup/memory"
#define V2 "sys/fs/cgroup"

static char root[] = "/tmp/lull-machine-XXXXXX";

static void make_root(void) { cr_assert(mkdtemp(root)); }

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_root(void) { CHECK(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0); }

static void put(const char *name, const char *text) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0, "%s", path);
}

static int64_t physical_bytes(void) {
    struct sysinfo info;
    cr_assert_eq(sysinfo(&info), 0);
    int64_t page_bytes = sysconf(_SC_PAGESIZE); // an emulator's pages need not divide the memory
    return (int64_t)(info.totalram * info.mem_unit) / page_bytes * page_bytes;
}

TestSuite(machine, .init = make_root, .fini = remove_root);

Test(machine, with_no_cgroup_the_limit_is_the_machine) {
    cr_assert_eq(lull_machine_memory_bytes(root), physical_bytes());
}

Test(machine, version_2_takes_the_least_of_the_ancestors) {
    put("proc/self/cgroup", "0::/a/b c:d/e\n");
    put(V2 "/a/b c:d/e/memory.max", "max\n");
    cr_assert_eq(lull_machine_memory_bytes(root), physical_bytes());
    put(V2 "/a/memory.max", "3000000\n");
    put(V2 "/a/b c:d/memory.max", "4000000\n");
    put(V2 "/a/sibling/memory.max", "1000\n");
    cr_assert_eq(lull_machine_memory_bytes(root), 3000000);
    put(V2 "/a/b c:d/e/memory.max", "2000000\n");
    cr_assert_eq(lull_machine_memory_bytes(root), 2000000);
}

Test(machine, version_1_follows_the_memory_controller) {
    put("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:blkio,memory:/job\n1:name=memory:/other\n0::/other\n");
    put(V1 "/other/memory.limit_in_bytes", "1000\n");
    put(V1 "/job/memory.limit_in_bytes", "9223372036854771712\n");
    cr_assert_eq(lull_machine_memory_bytes(root), physical_bytes());
    put(V1 "/job/memory.limit_in_bytes", "5000000\n");
    cr_assert_eq(lull_machine_memory_bytes(root), 5000000);
}

Test(machine, a_container_finds_its_limit_at_the_mount) {
    put("proc/self/cgroup", "4:memory:/docker/0123abc\n");
    put(V1 "/memory.limit_in_bytes", "6000000\n");
    cr_assert_eq(lull_machine_memory_bytes(root), 6000000);
    put("proc/self/cgroup", "0::/\n");
    put(V2 "/memory.max", "7000000\n");
    cr_assert_eq(lull_machine_memory_bytes(root), 7000000);
}

Test(machine, version_2_also_heeds_the_limit_at_which_it_is_throttled) {
    put("proc/self/cgroup", "0::/a\n");
    put(V2 "/a/memory.max", "5000000\n");
    put(V2 "/memory.high", "4000000\n");
    cr_assert_eq(lull_machine_memory_bytes(root), 4000000);
}

Test(machine, version_1_learns_of_ancestors_that_a_container_cannot_see) {
    put("proc/self/cgroup", "4:memory:/task/box\n");
    put(V1 "/memory.limit_in_bytes", "9223372036854771712\n");
    put(V1 "/memory.stat", "cache 12\nhierarchical_memsw_limit 100\nhierarchical_memory_limit 3000000\nrss 7\n");
    cr_assert_eq(lull_machine_memory_bytes(root), 3000000);
}

Test(machine, a_mount_may_lie_anywhere_and_start_at_any_group) {
    put("proc/self/cgroup", "4:memory:/docker/my box/app\n");
    put("proc/self/mountinfo",
        "39 36 0:35 /docker/my\\040box /wrong rw - cgroup cgroup rw,cpu\n"
        "40 36 0:36 /docker/my /wrong rw - cgroup cgroup rw,memory\n"
        "41 36 0:36 /docker/my\\040box /mnt/my\\040groups rw shared:9 - cgroup cgroup rw,memory\n");
    put("wrong/memory.limit_in_bytes", "1000\n");
    put("mnt/my groups/app/memory.limit_in_bytes", "2000000\n");
    cr_assert_eq(lull_machine_memory_bytes(root), 2000000);
}

Test(machine, a_quota_is_worth_its_cores_rounded_up) {
    cr_assert_eq(lull_machine_quota_cores(root), INT64_MAX);
    put("proc/self/cgroup", "0::/a/b\n");
    put(V2 "/a/b/cpu.max", "max 100000\n");
    cr_assert_eq(lull_machine_quota_cores(root), INT64_MAX);
    put(V2 "/a/cpu.max", "250000 100000\n");
    cr_assert_eq(lull_machine_quota_cores(root), 3);

    put("proc/self/cgroup", "3:cpuset:/c\n2:cpu,cpuacct:/job\n");
    put("sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000\n");
    put("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "-1\n");
    cr_assert_eq(lull_machine_quota_cores(root), INT64_MAX);
    put("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "20000\n");
    cr_assert_eq(lull_machine_quota_cores(root), 1);
}

Test(machine, what_cannot_be_read_sets_no_limit) {
    put("proc/self/cgroup", "\nnonsense\n3:memory\n0::/a/b");
    put(V2 "/a/b/memory.max", "");
    put(V2 "/a/memory.max", "-5\n");
    put(V2 "/memory.max", "99999999999999999999999999\n");
    cr_assert_eq(lull_machine_memory_bytes(root), physical_bytes());
}
