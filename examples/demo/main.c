/* Calls the compiled model. Neither Python nor tfc is needed to run this. */
#include <stdio.h>

#include "depots.h"

int main(void) {
    float customers[6][2] = {{0, 1}, {1, 0}, {7, 2}, {9, 2}, {2, 8}, {4, 7}};
    int64_t shape[2] = {6, 2};
    tfc_tensor input = {customers, shape, 2, TFC_FLOAT32};
    tfc_tensor outputs[DEPOTS_SERVING_DEFAULT_OUTPUTS];
    depots_model *model;

    if (depots_create(&model, NULL) != TFC_OK) {
        fprintf(stderr, "%s\n", depots_error(NULL));
        return 1;
    }

    shape[1] = 3; /* A mistake is reported, and does the model no harm. */
    if (depots_run_serving_default(model, &input, outputs) != TFC_OK)
        printf("refused: %s\n", depots_error(model));
    shape[1] = 2;

    if (depots_run_serving_default(model, &input, outputs) != TFC_OK) {
        fprintf(stderr, "%s\n", depots_error(model));
        depots_destroy(model);
        return 1;
    }
    const tfc_tensor *depots = &outputs[DEPOTS_SERVING_DEFAULT_OUTPUT_DEPOTS];
    const float *place = depots->data;
    for (int64_t row = 0; row < depots->shape[0]; row++)
        printf("depot %g %g\n", place[2 * row], place[2 * row + 1]);

    depots_destroy(model);
    return 0;
}
