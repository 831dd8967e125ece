#include "core/inspect/type_sizes.h"

size_t lull_largest_types(const lull_types *types, lull_type_bytes *out, size_t most) {
    size_t count = 0;
    for (lull_type id = {1}; id.id < lull_types_count(types); id.id++) {
        const lull_type_info *type = lull_types_find(types, id);
        int64_t bytes = lull_counter(&type->old_bytes);
        if (bytes <= 0 || (count == most && bytes <= out[most - 1].bytes)) continue;
        size_t place = count < most ? count++ : most - 1;
        for (; place && out[place - 1].bytes < bytes; place--) out[place] = out[place - 1];
        out[place] = (lull_type_bytes){id.id, type->name, bytes};
    }
    return count;
}
