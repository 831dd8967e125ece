// The program's own parts, in the fragments of docs/observability.md.
extern void *request;
void handle(lull_thread *, void *);
