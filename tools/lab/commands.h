// lull-lab's two commands. Each takes its own name first, and dies on any failure.
#ifndef LULL_TOOLS_LAB_COMMANDS_H
#define LULL_TOOLS_LAB_COMMANDS_H

void command_run(int count, char **arguments);
void command_report(int count, char **arguments);

#endif
