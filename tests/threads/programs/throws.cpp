// Exceptions that pass through native calls and finalizers leave the thread managed, with its roots as they were.
#include <lull.h>

#include <stdexcept>

namespace {

void *throw_natively(void * /*data*/) { throw std::runtime_error("native"); }

void *call_out_again(lull_thread *self, void *data) { return lull_call_native(self, throw_natively, data); }

void *call_back(void *self) { return lull_call_managed(static_cast<lull_thread *>(self), call_out_again, nullptr); }

void throw_from_finalizer(lull_thread * /*self*/, void * /*object*/, void * /*data*/) {
    throw std::runtime_error("finalizer");
}

template <typename Call> bool throws(Call call) {
    try {
        call();
    } catch (const std::runtime_error &) {
        return true;
    }
    return false;
}

} // namespace

int main() {
    lull_options options{};
    options.settings = "verify=on stress=1";
    lull_thread_options precise{};
    precise.flags = LULL_PRECISE_ROOTS;
    const lull_layout layout{};
    lull_heap *heap = nullptr;
    lull_thread *self = nullptr;
    lull_type type;
    if (lull_heap_create(&options, &heap) || lull_attach(heap, &precise, &self) ||
        lull_type_define(heap, &layout, &type) || lull_finalizers_designate(self))
        return 2;
    auto *kept = static_cast<long *>(lull_alloc(self, type, sizeof(long)));
    *kept = 42;
    lull_frame frame;
    lull_frame_push(self, &frame, &kept, 1);
    for (int round = 0; round < 20; round++) {
        if (!throws([&] { lull_call_native(self, round % 2 ? call_back : throw_natively, self); })) return 1;
        lull_finalizer_add(self, lull_alloc(self, type, 8), throw_from_finalizer, nullptr, 0);
        lull_collect(self);
        if (!throws([&] { lull_finalizers_drain(self); }) || *kept != 42) return 1;
    }
    lull_frame_pop(self, &frame);
    lull_detach(self);
    return lull_heap_destroy(heap);
}
