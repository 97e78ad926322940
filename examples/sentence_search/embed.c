/* Prints the embedding of one sentence, given as token ids: ./embed 101 7592 2088 102 */
#include <stdio.h>
#include <stdlib.h>

#include "encoder.h"

#define LONGEST 512

int main(int argc, char **argv) {
    int32_t ids[LONGEST], mask[LONGEST];
    int64_t shape[2] = {1, argc - 1};
    if (argc < 2 || argc - 1 > LONGEST) {
        fprintf(stderr, "usage: %s TOKEN_ID... (at most %d)\n", argv[0], LONGEST);
        return 2;
    }
    for (int at = 1; at < argc; at++) {
        ids[at - 1] = atoi(argv[at]);
        mask[at - 1] = 1;
    }

    tfc_tensor inputs[ENCODER_SERVING_DEFAULT_INPUTS], embedding;
    inputs[ENCODER_SERVING_DEFAULT_INPUT_IDS] = (tfc_tensor){ids, shape, 2, TFC_INT32};
    inputs[ENCODER_SERVING_DEFAULT_INPUT_MASK] = (tfc_tensor){mask, shape, 2, TFC_INT32};

    encoder_model *model;
    int status = encoder_create(&model, NULL);
    if (status == TFC_OK)
        status = encoder_run_serving_default(model, inputs, &embedding);
    if (status == TFC_OK)
        for (int64_t at = 0; at < embedding.shape[1]; at++)
            printf("%.9g\n", ((const float *)embedding.data)[at]);
    else
        fprintf(stderr, "%s\n", encoder_error(model));
    encoder_destroy(model);
    return status;
}
