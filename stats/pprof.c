#include "stats/pprof.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "stats/symbols.h"
#include "stats/text.h"

// The numbers of the fields of a profile. Those of its parts are named where they are written.
enum {
    SAMPLE_TYPE = 1,
    SAMPLE,
    MAPPING,
    LOCATION,
    FUNCTION,
    STRING,
    DROP_FRAMES,
    TIME = 9,
    DURATION,
    PERIOD_TYPE,
    PERIOD,
    COMMENT,
    DEFAULT_SAMPLE_TYPE,
};
enum { MOST_INLINED = 32 };

// How the calls begin through which a program allocates, Boehm's among them. A stack starts at their caller.
static const char *const ALLOCATORS[] = {
    "lull_alloc",  "lull_realloc",      "lull_weak_", "lull_ephemeron_",   "lull_intern_set_",
    "GC_malloc",   "GC_realloc",        "GC_calloc",  "GC_generic_malloc", "GC_gcj_malloc",
    "GC_memalign", "GC_posix_memalign", "GC_strdup",  "GC_strndup",
};

typedef enum { OUTSIDE_ALLOCATOR, CALLS_ALLOCATOR, INSIDE_ALLOCATOR } whereabouts;

typedef struct {
    uintptr_t start, end;
} mapping;

// Fields may come in any order, so each part is written when it is first needed. An id is a number plus 1.
typedef struct {
    const lull_profile_data *data;
    lull_symbols *symbols; // or NULL
    lull_text out;
    lull_catalogue strings, functions, locations;
    lull_page_list mappings, whereabouts; // the second has a byte for each location
} encoder;

void lull_profile_data_free(lull_profile_data *data) {
    lull_catalogue_free(&data->sites);
    lull_catalogue_free(&data->frames);
    lull_page_list_free(&data->totals);
}

// ---- Protocol buffers ----

static void add_varint(lull_text *to, uint64_t value) {
    char bytes[10];
    size_t length = 0;
    for (; value >= 0x80; value >>= 7) bytes[length++] = (char)(value | 0x80);
    bytes[length++] = (char)value;
    lull_text_bytes(to, bytes, length);
}

static void add_number(lull_text *to, unsigned field, uint64_t value) {
    add_varint(to, field << 3);
    add_varint(to, value);
}

static void add_bytes(lull_text *to, unsigned field, const char *bytes, size_t length) {
    add_varint(to, field << 3 | 2);
    add_varint(to, length);
    if (length) lull_text_bytes(to, bytes, length);
}

// Frees the message.
static void add_message(lull_text *to, unsigned field, lull_text *message) {
    add_bytes(to, field, message->bytes, message->length);
    to->failed |= message->failed;
    lull_text_free(message);
}

// A message whose fields are these numbers, from field 1 on.
#define ADD_RECORD(to, field, ...) \
    add_record(to, field, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))
static void add_record(lull_text *to, unsigned field, const uint64_t *numbers, size_t count) {
    lull_text message = {0};
    for (unsigned i = 0; i < count; i++) add_number(&message, i + 1, numbers[i]);
    add_message(to, field, &message);
}

// ---- The profile ----

// Returns whether the key is new. A failure spoils the output.
static bool enter(encoder *in, lull_catalogue *catalogue, const void *key, size_t bytes, size_t *number) {
    size_t count = catalogue->count;
    *number = lull_catalogue_add(catalogue, key, bytes);
    in->out.failed |= *number == LULL_NO_ENTRY;
    return *number == count;
}

static uint64_t string_number(encoder *in, const char *string) {
    size_t number;
    if (!string) string = "";
    if (!enter(in, &in->strings, string, strlen(string), &number)) return number;
    lull_text visible = {0}; // some readers insist on valid UTF-8
    lull_text_visible(&visible, string);
    add_message(&in->out, STRING, &visible);
    return number;
}

static int add_mappings(struct dl_phdr_info *module, size_t size, void *data) {
    (void)size;
    encoder *in = data;
    char program[PATH_MAX] = "";
    if (!module->dlpi_name[0] && readlink("/proc/thread-self/exe", program, sizeof program - 1) < 0) program[0] = '\0';
    for (const ElfW(Phdr) *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X)) continue;
        uintptr_t start = module->dlpi_addr + segment->p_vaddr, lead = start % (uintptr_t)getpagesize();
        mapping added = {start - lead, lull_round_up(start + segment->p_memsz, (size_t)getpagesize())};
        in->out.failed |= !lull_page_list_add(&in->mappings, &added, sizeof added);
        uint64_t file = string_number(in, program[0] ? program : module->dlpi_name), named = in->symbols != NULL;
        // Its id, range, offset, file and build id, and whether its functions, files, lines and inlining are given.
        ADD_RECORD(&in->out, MAPPING, in->mappings.bytes / sizeof added, added.start, added.end,
                   segment->p_offset - lead, file, 0, named, named, named, named);
    }
    return 0;
}

// 0 if there is none.
static uint64_t mapping_id(const encoder *in, uintptr_t address) {
    const mapping *mappings = in->mappings.items;
    for (size_t i = 0; i < in->mappings.bytes / sizeof *mappings; i++)
        if (address >= mappings[i].start && address < mappings[i].end) return i + 1;
    return 0;
}

// A runtime's names get no system name, so that pprof does not take them for C++ and cut out their brackets.
static uint64_t function_id(encoder *in, const lull_source_frame *frame, bool is_native) {
    uint64_t name = string_number(in, frame->function && frame->function[0] ? frame->function : "unnamed");
    uint64_t key[] = {name, is_native ? name : 0, string_number(in, frame->file)};
    size_t number;
    if (enter(in, &in->functions, key, sizeof key, &number))
        ADD_RECORD(&in->out, FUNCTION, number + 1, key[0], key[1], key[2]);
    return number + 1;
}

static bool is_allocator(const char *function) {
    for (size_t i = 0; function && i < sizeof ALLOCATORS / sizeof *ALLOCATORS; i++)
        if (strncmp(function, ALLOCATORS[i], strlen(ALLOCATORS[i])) == 0) return true;
    return false;
}

static whereabouts add_location(encoder *in, uint64_t id, uint64_t word) {
    lull_source_frame frames[MOST_INLINED];
    size_t count = 0, first = 0;
    bool is_native = !(word & LULL_SOURCE_FRAME);
    if (!is_native) {
        const lull_frame_key *key = lull_catalogue_key(&in->data->frames, word & ~LULL_SOURCE_FRAME, NULL);
        frames[count++] = (lull_source_frame){key->names, key->names + strlen(key->names) + 1, key->line};
    } else if (in->symbols) {
        count = lull_symbols_find(in->symbols, word, frames, MOST_INLINED);
    }
    for (size_t i = 0; is_native && i < count; i++)
        if (is_allocator(frames[i].function)) first = i + 1;
    lull_text location = {0}; // its id, mapping, address and lines
    add_number(&location, 1, id);
    add_number(&location, 2, is_native ? mapping_id(in, word) : 0);
    add_number(&location, 3, is_native ? word : 0);
    for (size_t i = first < count ? first : 0; i < count; i++)
        ADD_RECORD(&location, 4, function_id(in, &frames[i], is_native), (uint64_t)lull_most(frames[i].line, 0));
    add_message(&in->out, LOCATION, &location);
    return !first ? OUTSIDE_ALLOCATOR : first < count ? CALLS_ALLOCATOR : INSIDE_ALLOCATOR;
}

static void add_sample(encoder *in, size_t site) {
    size_t bytes, numbers[LULL_MOST_FRAMES], first = 0;
    const lull_site_key *key = lull_catalogue_key(&in->data->sites, site, &bytes);
    size_t depth = (bytes - lull_site_key_bytes(0)) / sizeof *key->frames;
    for (size_t i = 0; i < depth; i++) {
        if (enter(in, &in->locations, &key->frames[i], sizeof *key->frames, &numbers[i])) {
            uint8_t added = (uint8_t)add_location(in, numbers[i] + 1, key->frames[i]);
            in->out.failed |= !lull_page_list_add(&in->whereabouts, &added, sizeof added);
        }
        if (in->out.failed) return;
        whereabouts where = ((const uint8_t *)in->whereabouts.items)[numbers[i]];
        if (where != OUTSIDE_ALLOCATOR) first = where == INSIDE_ALLOCATOR && i + 1 < depth ? i + 1 : i;
    }
    const lull_site_totals *totals = (const lull_site_totals *)in->data->totals.items + site;
    lull_text sample = {0}; // its locations, values and label
    for (size_t i = first; i < depth; i++) add_number(&sample, 1, numbers[i] + 1);
    for (size_t i = 0; i < 2; i++) {
        const lull_amount *amount = i ? &totals->in_use : &totals->allocated;
        add_number(&sample, 2, (uint64_t)__builtin_round(amount->objects));
        add_number(&sample, 2, (uint64_t)amount->bytes);
    }
    ADD_RECORD(&sample, 3, string_number(in, "type"), string_number(in, key->type));
    add_message(&in->out, SAMPLE, &sample);
}

// The kinds of value are those of Go's heap profiles, so that tools know them.
static void add_profile(encoder *in) {
    static const char *const kinds[] = {"alloc_objects", "alloc_space", "inuse_objects", "inuse_space"};
    string_number(in, "");
    for (size_t i = 0; i < 4; i++)
        ADD_RECORD(&in->out, SAMPLE_TYPE, string_number(in, kinds[i]), string_number(in, i % 2 ? "bytes" : "count"));
    add_number(&in->out, DEFAULT_SAMPLE_TYPE, string_number(in, "inuse_space"));
    ADD_RECORD(&in->out, PERIOD_TYPE, string_number(in, "space"), string_number(in, "bytes"));
    add_number(&in->out, PERIOD, (uint64_t)in->data->period_bytes);
    add_number(&in->out, DROP_FRAMES, string_number(in, "lull_alloc")); // for when pprof finds the names itself
    struct timespec wall;
    clock_gettime(CLOCK_REALTIME, &wall);
    add_number(&in->out, TIME, (uint64_t)(wall.tv_sec * LULL_SECOND + wall.tv_nsec));
    add_number(&in->out, DURATION, (uint64_t)(lull_now_ns() - in->data->start_ns));
    if (in->data->lost_bytes)
        add_number(&in->out, COMMENT, string_number(in, "Some samples were lost for lack of memory."));
    dl_iterate_phdr(add_mappings, in);
    for (size_t site = 0; site < in->data->sites.count && !in->out.failed; site++) add_sample(in, site);
}

// zlib is loaded only now, like libdw. Without it the profile is written as it is, which pprof reads too.
static int write_compressed(lull_text *text, int fd) {
    void *zlib = dlopen("libz.so.1", RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    if (!zlib) return lull_text_write(text, fd);
    __typeof__(gzdopen) *open_stream = (__typeof__(gzdopen) *)dlsym(zlib, "gzdopen");
    __typeof__(gzwrite) *write_stream = (__typeof__(gzwrite) *)dlsym(zlib, "gzwrite");
    __typeof__(gzclose) *close_stream = (__typeof__(gzclose) *)dlsym(zlib, "gzclose");
    errno = 0;
    int own = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    gzFile stream = own >= 0 && open_stream && write_stream && close_stream ? open_stream(own, "wb1") : NULL;
    bool written = stream && text->length <= INT_MAX && write_stream(stream, text->bytes, (unsigned)text->length) > 0;
    if (stream) written &= close_stream(stream) == Z_OK;
    int error = written ? 0 : errno ? errno : EIO;
    if (!stream && own >= 0) close(own);
    dlclose(zlib);
    return error;
}

int lull_pprof_write(const lull_profile_data *data, int fd) {
    encoder in = {.data = data, .symbols = lull_symbols_open()};
    add_profile(&in);
    int error = in.out.failed ? ENOMEM : write_compressed(&in.out, fd);
    lull_symbols_close(in.symbols);
    lull_text_free(&in.out);
    lull_catalogue_free(&in.strings);
    lull_catalogue_free(&in.functions);
    lull_catalogue_free(&in.locations);
    lull_page_list_free(&in.mappings);
    lull_page_list_free(&in.whereabouts);
    return error;
}
