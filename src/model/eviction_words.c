#include "usher/model/eviction_words.h"

#include "usher/base/util.h"

const char *
eviction_reason_words(const char *reason)
{
    static const struct {
        const char *reason, *words;
    } known[] = {
        {"Preempted", "preempted"},
        {"PodsReadyTimeout", "evicted for pods that were not ready in time"},
        {"AdmissionCheck", "evicted by an admission check"},
        {"ClusterQueueStopped", "evicted from a stopped ClusterQueue"},
        {"LocalQueueStopped", "evicted from a stopped LocalQueue"},
        {"NodeFailures", "evicted for a failed node"},
        {"JobRestarted", "evicted as it restarted"},
        {"RequestsChanged", "evicted for changed requests"},
        {"StartRefused", "evicted for a pod that could not start"},
        {"PodsDeleted", "evicted as its pods were deleted"},
        {"AdmissionRevoked", "evicted for an admission that came too late"},
        {"Reservation", "evicted for a Reservation"},
        {"Deactivated", "held or deactivated"},
        {"DeactivatedDueToMaximumExecutionTimeExceeded", "stopped at its time limit"},
        {"DeactivatedDueToRequeuingLimitExceeded", "deactivated after too many retries"},
        {"DeactivatedDueToAdmissionCheck", "rejected by an admission check"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
        if (str_equal(known[i].reason, reason)) {
            return known[i].words;
        }
    }
    return NULL;
}

const char *
preemption_cause_words(const char *cause)
{
    static const struct {
        const char *cause, *text;
    } texts[] = {
        {"InClusterQueue", "The preemptor ranks higher in the same ClusterQueue"},
        {"InCohortReclamation", "The preemptor's ClusterQueue took back quota that was borrowed"},
        {"InCohortReclaimWhileBorrowing",
         "The preemptor has a higher priority, and the quota was borrowed"},
        {"InCohortFairSharing", "The preemptor's ClusterQueue had less than its fair share"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
        if (str_equal(texts[i].cause, cause)) {
            return texts[i].text;
        }
    }
    return "The preemptor needed the quota";
}
