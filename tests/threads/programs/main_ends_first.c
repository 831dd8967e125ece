// Its main thread calls pthread_exit. The process must then end with its other thread, by way of its exit handler, or
// with an argument by the SIGTERM that it sends itself.
#include <lull.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static lull_heap *heap;
static pthread_t main_thread;

static void exit_with_7(void) { _exit(7); }

static void *outlive_main(void *terminates) {
    lull_thread *self;
    if (lull_attach(heap, NULL, &self) || lull_join(self, main_thread, NULL)) _exit(1);
    lull_collect(self);
    if (terminates) kill(getpid(), SIGTERM);
    return NULL;
}

int main(int count, char **arguments) {
    lull_thread *self;
    pthread_t other;
    main_thread = pthread_self();
    if (lull_heap_create(&(lull_options){.settings = "log=/dev/null"}, &heap) || lull_attach(heap, NULL, &self) ||
        atexit(exit_with_7) || pthread_create(&other, NULL, outlive_main, count > 1 ? arguments : NULL))
        return 1;
    pthread_exit(NULL);
}
