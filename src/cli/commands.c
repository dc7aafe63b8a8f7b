#include "cli/command/command.h"

const struct command *const commands[] = {
    &queues_command,   &pending_command,  &explain_command,    &usage_command,
    &hold_command,     &resume_command,   &readmit_command,    &dashboard_command,
    &check_command,    &simulate_command, &export_command,     &run_command,
    &handback_command, &cleanup_command,  &completion_command, NULL,
};
