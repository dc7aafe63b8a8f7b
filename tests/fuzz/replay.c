/* Stands in for libFuzzer where there is only gcc: gives a target each file that is named, whole
 * and cut short. */
#include <stdio.h>

#include "fuzz.h"

#define N_CUTS 8

int
main(int argc, char **argv)
{
    REQUIRE(argc > 1);
    for (int i = 1; i < argc; i++) {
        struct buf input = {0};
        char *error;
        if (!buf_add_file(&input, argv[i], 1, &error)) {
            fuzz_fail(__FILE__, __LINE__, error);
        }
        for (size_t cut = 0; cut <= N_CUTS; cut++) {
            LLVMFuzzerTestOneInput((uint8_t *) input.data, input.length * cut / N_CUTS);
        }
        buf_destroy(&input);
    }
    printf("%s: %d seeds\n", argv[0], argc - 1);
    return 0;
}
