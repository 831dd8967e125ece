#include "stats/symbols.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <unistd.h>

#define CALLS(X)                 \
    X(dwfl_begin);               \
    X(dwfl_end);                 \
    X(dwfl_linux_proc_find_elf); \
    X(dwfl_linux_proc_report);   \
    X(dwfl_report_end);          \
    X(dwfl_addrmodule);          \
    X(dwfl_module_addrinfo);     \
    X(dwfl_module_addrdie);      \
    X(dwfl_module_nextcu);       \
    X(dwarf_haspc);              \
    X(dwarf_child);              \
    X(dwarf_siblingof);          \
    X(dwarf_tag);                \
    X(dwarf_attr_integrate);     \
    X(dwarf_formstring);         \
    X(dwarf_formudata);          \
    X(dwarf_getsrc_die);         \
    X(dwarf_linesrc);            \
    X(dwarf_lineno);             \
    X(dwarf_getsrcfiles);        \
    X(dwarf_filesrc)

struct lull_symbols {
    void *library;
    Dwfl_Callbacks callbacks;
    Dwfl *session;
#define DECLARE(name) __typeof__ (&(name))(name)
    CALLS(DECLARE);
};

enum { MOST_NESTING = 64 }; // of the scopes in a function

// Separate debug files are left to pprof: the C library's alone takes a tenth of a second to unpack, and the usual
// search may ask a server.
static int find_no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base, const char *file,
                              const char *link, GElf_Word checksum, char **found) {
    (void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)checksum, (void)found;
    return -1;
}

lull_symbols *lull_symbols_open(void) {
    lull_symbols *dw = calloc(1, sizeof *dw);
    if (!dw) return NULL;
    dw->library = dlopen("libdw.so.1", RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    bool ready = dw->library;
#define LOAD(name) ready = ready && (dw->name = (__typeof__(name) *)dlsym(dw->library, #name))
    CALLS(LOAD);
    dw->callbacks = (Dwfl_Callbacks){.find_elf = dw->dwfl_linux_proc_find_elf, .find_debuginfo = find_no_debug_file};
    if (ready) dw->session = dw->dwfl_begin(&dw->callbacks);
    // By thread, since the process's own entry is empty once its main thread has ended.
    if (dw->session && dw->dwfl_linux_proc_report(dw->session, gettid()) == 0 &&
        dw->dwfl_report_end(dw->session, NULL, NULL) == 0)
        return dw;
    lull_symbols_close(dw);
    return NULL;
}

void lull_symbols_close(lull_symbols *symbols) {
    if (!symbols) return;
    if (symbols->session) symbols->dwfl_end(symbols->session);
    if (symbols->library) dlclose(symbols->library);
    free(symbols);
}

// clang writes no table from addresses to units.
static Dwarf_Die *unit_at(const lull_symbols *dw, Dwfl_Module *module, uintptr_t address, Dwarf_Addr *bias) {
    Dwarf_Die *unit = dw->dwfl_module_addrdie(module, address, bias);
    if (unit && dw->dwarf_haspc(unit, address - *bias) > 0) return unit;
    for (unit = NULL; (unit = dw->dwfl_module_nextcu(module, unit, bias));)
        if (dw->dwarf_haspc(unit, address - *bias) > 0) break;
    return unit;
}

// Adds the functions in a scope that cover the address, the outermost first. Returns the new count.
static size_t find_functions(const lull_symbols *dw, Dwarf_Die *scope, Dwarf_Addr address, Dwarf_Die *found,
                             size_t count, int depth) {
    Dwarf_Die child;
    if (depth == MOST_NESTING || dw->dwarf_child(scope, &child) != 0) return count;
    do {
        int tag = dw->dwarf_tag(&child);
        if (tag == DW_TAG_namespace) {
            size_t more = find_functions(dw, &child, address, found, count, depth + 1);
            if (more > count) return more;
        } else if (dw->dwarf_haspc(&child, address) > 0) {
            if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) found[count++] = child;
            return find_functions(dw, &child, address, found, count, depth + 1);
        }
    } while (dw->dwarf_siblingof(&child, &child) == 0);
    return count;
}

static const char *text_of(const lull_symbols *dw, Dwarf_Die *entry, unsigned name) {
    Dwarf_Attribute attribute;
    return dw->dwarf_formstring(dw->dwarf_attr_integrate(entry, name, &attribute));
}

static Dwarf_Word number_of(const lull_symbols *dw, Dwarf_Die *entry, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dw->dwarf_formudata(dw->dwarf_attr_integrate(entry, name, &attribute), &number) == 0 ? number : 0;
}

static size_t find_in_unit(const lull_symbols *dw, Dwarf_Die *unit, Dwarf_Addr address, lull_source_frame *frames,
                           size_t most) {
    Dwarf_Die functions[MOST_NESTING];
    size_t left = find_functions(dw, unit, address, functions, 0, 0), count = 0;
    Dwarf_Files *files = NULL;
    Dwarf_Line *line = dw->dwarf_getsrc_die(unit, address);
    lull_source_frame place = {.file = line ? dw->dwarf_linesrc(line, NULL, NULL) : NULL};
    if (line) dw->dwarf_lineno(line, &place.line);
    if (dw->dwarf_getsrcfiles(unit, &files, NULL) != 0) files = NULL;
    while (left && count < most) {
        Dwarf_Die *function = &functions[--left];
        place.function = text_of(dw, function, DW_AT_linkage_name); // which pprof demangles
        if (!place.function) place.function = text_of(dw, function, DW_AT_name);
        frames[count++] = place;
        place.line = (int)number_of(dw, function, DW_AT_call_line);
        place.file = files ? dw->dwarf_filesrc(files, number_of(dw, function, DW_AT_call_file), NULL, NULL) : NULL;
    }
    return count;
}

size_t lull_symbols_find(lull_symbols *symbols, uintptr_t address, lull_source_frame *frames, size_t most) {
    Dwfl_Module *module = symbols->dwfl_addrmodule(symbols->session, address);
    if (!module) return 0;
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = unit_at(symbols, module, address, &bias);
    size_t count = unit ? find_in_unit(symbols, unit, address - bias, frames, most) : 0;
    if (count) return count;
    GElf_Off offset;
    GElf_Sym symbol;
    *frames = (lull_source_frame){
        .function = symbols->dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL, NULL)};
    return frames->function && offset < symbol.st_size;
}
