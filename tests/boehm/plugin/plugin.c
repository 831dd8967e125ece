// A library whose static data holds references.
__attribute__((visibility("default"))) void *plugin_slots[1000];
