/* With runLauncherAsWorker, an MPIJob's launcher has index 0 and its workers start at 1. */
#include "kind.h"

void
mpi_job_shift_ranks(const cJSON *object, job_template_vec *templates)
{
    if (!json_bool(object, "spec.runLauncherAsWorker", false)) {
        return;
    }
    VEC_FOR_EACH (template, templates) {
        template->ranks_from_one = str_equal(template->name, "Worker");
    }
}
