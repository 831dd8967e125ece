// The program's own parts, in the fragments of docs/weak.md.
typedef struct symbol symbol;
extern lull_intern_set *symbols;
extern const char *name;
symbol *make_symbol(lull_thread *, const char *);
