// Collects through Boehm's interface, and prints the file of the library that served it.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <gc/gc.h>
#include <stdio.h>

int main(void) {
    GC_INIT();
    GC_gcollect();
    Dl_info library;
    return !GC_MALLOC(1) || !dladdr(dlsym(RTLD_NEXT, "GC_init"), &library) || puts(library.dli_fname) < 0;
}
