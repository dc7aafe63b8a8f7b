/* An MPIJob whose launcher works too numbers its workers from 1. */
#include "kind.h"
#include "usher/model/names.h"

void
mpi_job_shift_ranks(const cJSON *object, job_template_vec *templates)
{
    /* In a group of pod sets, the workers' ranks follow the launcher's anyway. */
    const cJSON *launcher = json_get(object, "spec.mpiReplicaSpecs.Launcher.template");
    if (!json_bool(object, "spec.runLauncherAsWorker", false) ||
        meta_annotation(launcher, ANNOTATION_GROUP_NAME)) {
        return;
    }
    VEC_FOR_EACH (template, templates) {
        template->ranks_from_one = str_equal(template->name, "Worker");
    }
}
