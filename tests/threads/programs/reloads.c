// Loads the library, uses a heap and unloads it, again and again. No key, thread, descriptor or mapping may be left.
#include <dlfcn.h>
#include <err.h>
#include <glob.h>
#include <lull.h>
#include <pthread.h>
#include <unistd.h>

#define CALL(name) ((__typeof__(&(name)))dlsym(library, #name))

static void finalize(lull_thread *self, void *object, void *data) { (void)self, (void)object, (void)data; }

static void load_and_use(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    if (!library) errx(1, "%s", dlerror());
    lull_heap *heap;
    lull_thread *self;
    lull_type type;
    if (CALL(lull_heap_create)(&(lull_options){.settings = "log=/dev/null"}, &heap) ||
        CALL(lull_attach)(heap, NULL, &self) || CALL(lull_type_define)(heap, &(lull_layout){0}, &type) ||
        CALL(lull_finalizers_fd)(heap) < 0 ||
        CALL(lull_finalizer_add)(self, CALL(lull_alloc)(self, type, 16), finalize, NULL, 0))
        errx(1, "%s", CALL(lull_last_error)());
    CALL(lull_collect)(self);
    CALL(lull_detach)(self);
    if (CALL(lull_heap_destroy)(heap) || dlclose(library) || dlopen(path, RTLD_NOW | RTLD_NOLOAD))
        errx(1, "the library stays");
}

static size_t count_of(const char *pattern) {
    glob_t found;
    if (glob(pattern, 0, NULL, &found)) errx(1, "no %s", pattern);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static size_t count_mappings(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    size_t count = 0;
    for (int letter; maps && (letter = fgetc(maps)) != EOF;) count += letter == '\n';
    if (!maps || fclose(maps)) errx(1, "no maps");
    return count;
}

static pthread_key_t lowest_free_key(void) {
    pthread_key_t key;
    if (pthread_key_create(&key, NULL) || pthread_key_delete(key)) errx(1, "no key is left");
    return key;
}

int main(int count, char **arguments) {
    enum { ROUNDS = 200, CACHED_MAPPINGS = 32 }; // the C library keeps a few stacks and arenas
    if (count != 2) return 2;
    load_and_use(arguments[1]);
    size_t descriptors = count_of("/proc/self/fd/*"), mappings = count_mappings();
    pthread_key_t key = lowest_free_key();
    for (int round = 0; round < ROUNDS; round++) load_and_use(arguments[1]);
    while (count_of("/proc/self/task/*") > 1) usleep(1000); // a thread that has been joined may still be listed
    return count_of("/proc/self/fd/*") != descriptors || count_mappings() > mappings + CACHED_MAPPINGS ||
           lowest_free_key() != key;
}
