/* The memory that a pod takes, queued or not, and the time that the review of a group takes. */
#include <malloc.h>

#include "control/bystanders.h"
#include "control/pods/pods.h"
#include "offline.h"

#define N_NODES 5000
#define N_SHAPES 200
#define N_REVIEWS 50

#define SPEC(more)                                                                                 \
    "\"spec\":{" more ",\"containers\":[{\"name\":\"main\",\"image\":\"example.com/image\","       \
    "\"resources\":{\"requests\":{\"cpu\":\"%dm\",\"memory\":\"1Gi\"}}}]}"

static double
heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return (double) (heap.uordblks + heap.hblkhd);
}

static void
add_bystanders(int from, int to)
{
    for (int i = from; i < to; i++) {
        char *text = xasprintf("{\"metadata\":{\"name\":\"web-%d\",\"namespace\":\"ns\","
                               "\"uid\":\"%036d\"}," SPEC("\"nodeName\":\"node-%d\"") "}",
                               i, i, i % N_NODES, 100 + i % N_SHAPES);
        cJSON *pod = json_parse_string(text);
        bystanders_take(control->bystanders, pod);
        json_free(pod);
        free(text);
    }
}

/* The first pod of each node brings what is kept for that node and for its shape. */
static void
measure_bystanders(void)
{
    add_bystanders(0, N_NODES);
    double before = heap_bytes();
    for (int from = N_NODES, to = 50000; to <= 200000; from = to, to += 50000) {
        add_bystanders(from, to);
        printf("%6d pods of no queue on %d nodes: %4.0f bytes each\n", to, N_NODES,
               (heap_bytes() - before) / (to - N_NODES));
    }
}

static void
measure_group(int size)
{
    double before = heap_bytes();
    for (int i = 0; i < size; i++) {
        put(STORE_QUEUED_PODS,
            "{\"metadata\":{\"name\":\"p%d-%d\",\"namespace\":\"ns\",\"uid\":\"%d-%030d\","
            "\"resourceVersion\":\"1\",\"labels\":{\"" LABEL_QUEUE_NAME "\":\"main\","
            "\"" LABEL_POD_GROUP "\":\"g%d\",\"" LABEL_POD_GROUP_INDEX "\":\"%d\"},"
            "\"annotations\":{\"" ANNOTATION_POD_GROUP_TOTAL
            "\":\"%d\"}}," SPEC("\"schedulingGates\":[{\"name\":\"" GATE_ADMISSION "\"}]") "}",
            size, i, size, i, size, i, size, 1000);
    }
    pods_settle(control);
    double bytes = heap_bytes() - before;

    char name[16];
    snprintf(name, sizeof name, "g%d", size);
    usec_t began = processor_time(RUSAGE_SELF);
    for (int i = 0; i < N_REVIEWS; i++) {
        pods_touch_name(control, atom_find("ns"), atom_find(name));
        pods_settle(control);
    }
    printf("a waiting group of %5d pods: %4.0f bytes each, %5.2f ms for a review\n", size,
           bytes / size, (double) (processor_time(RUSAGE_SELF) - began) / N_REVIEWS / USEC_MS);
}

int
main(void)
{
    char *error;
    create_control(loop_create(), config_load(NULL, NULL, &error));
    put(STORE_NAMESPACES, "{\"metadata\":{\"name\":\"ns\"}}");
    measure_bystanders();
    for (int size = 100; size <= 10000; size *= 10) {
        measure_group(size);
    }
    return 0;
}
