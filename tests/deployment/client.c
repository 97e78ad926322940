/* Uses two libraries from one program, as C99 and as C++. Prints each error that it provokes. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "halver.h"
#include "shop.h"

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

enum { ROWS = 2000, THREADS = 4 };

static int32_t items[2] = {0, 2};
static float quantities[6] = {1, 1, 1, 1, 1, 1};
static const int64_t order_shape[2] = {2, 3};

static int sell(shop_model *model, tfc_tensor given_items, tfc_tensor given_quantities,
                float *takings) {
    tfc_tensor inputs[SHOP_SERVING_DEFAULT_INPUTS], outputs[SHOP_SERVING_DEFAULT_OUTPUTS];
    inputs[SHOP_SERVING_DEFAULT_INPUT_ITEMS] = given_items;
    inputs[SHOP_SERVING_DEFAULT_INPUT_QUANTITIES] = given_quantities;
    int status = shop_run_serving_default(model, inputs, outputs);
    if (status == TFC_OK)
        *takings = *(float *)outputs[SHOP_SERVING_DEFAULT_OUTPUT_TAKINGS].data;
    else
        printf("%s\n", shop_error(model));
    return status;
}

static void errors_leave_the_model_usable(void) {
    static const int64_t narrow[2] = {2, 2}, negative[1] = {-1};
    static int32_t far[2] = {0, 100};
    const tfc_tensor good[2] = {{items, order_shape, 1, TFC_INT32},
                                {quantities, order_shape, 2, TFC_FLOAT32}};
    const tfc_tensor bad[][2] = {
        {{items, order_shape, 1, TFC_FLOAT32}, good[1]},
        {good[0], {quantities, order_shape, 1, TFC_FLOAT32}},
        {good[0], {quantities, narrow, 2, TFC_FLOAT32}},
        {{items, negative, 1, TFC_INT32}, good[1]},
        {{NULL, order_shape, 1, TFC_INT32}, good[1]},
        {{far, order_shape, 1, TFC_INT32}, good[1]},
    };
    shop_model *model;
    float takings = 0;
    CHECK(shop_create(&model, NULL) == TFC_OK);
    for (int at = 0; at < (int)(sizeof bad / sizeof *bad); at++) {
        CHECK(sell(model, bad[at][0], bad[at][1], &takings) == TFC_INVALID_ARGUMENT);
        CHECK(sell(model, good[0], good[1], &takings) == TFC_OK && takings == 24 * (at + 1));
    }
    shop_destroy(model);
    shop_destroy(NULL);
}

static void outputs_can_be_the_next_inputs(void) {
    float numbers[3] = {8, 16, 32};
    tfc_string name = {"abc", 2};
    const int64_t three = 3, one_by_one[2] = {1, 1};
    tfc_tensor x = {numbers, &three, 1, TFC_FLOAT32}, names = {&name, one_by_one, 2, TFC_STRING};
    tfc_tensor y, labelled[SHOP_LABEL_OUTPUTS];
    halver_model *halver;
    shop_model *shop;
    CHECK(halver_create(&halver, NULL) == TFC_OK && shop_create(&shop, NULL) == TFC_OK);
    for (int turn = 0; turn < 3; turn++) {
        CHECK(halver_run_serving_default(halver, &x, &y) == TFC_OK);
        CHECK(shop_run_label(shop, &names, labelled) == TFC_OK);
        x = y;
        names = labelled[SHOP_LABEL_OUTPUT_LABELS];
    }
    CHECK(y.rank == 1 && y.shape[0] == 3 && y.dtype == TFC_FLOAT32);
    CHECK(((float *)y.data)[0] == 4 && ((float *)y.data)[2] == 1 && numbers[0] == 8);
    name = *(tfc_string *)names.data;
    CHECK(name.size == 5 && !memcmp(name.data, "ab!!!", 5));
    halver_destroy(halver);
    shop_destroy(shop);
}

static void a_state_moves_to_another_model(void) {
    tfc_string name = {"abc", 3};
    const int64_t one_by_one[2] = {1, 1};
    tfc_tensor names = {&name, one_by_one, 2, TFC_STRING}, labelled[SHOP_LABEL_OUTPUTS];
    shop_model *first, *second;
    CHECK(shop_create(&first, NULL) == TFC_OK && shop_create(&second, NULL) == TFC_OK);
    CHECK(shop_run_label(first, &names, labelled) == TFC_OK);
    int64_t size = shop_save_state(first, NULL, 0);
    char *state = (char *)malloc(size);
    CHECK(shop_save_state(first, state, size) == size);
    shop_destroy(first);
    CHECK(shop_restore_state(second, state, size) == TFC_OK);
    for (int64_t less = -1; less < size; less++)
        CHECK(shop_restore_state(second, state, less) == TFC_INVALID_ARGUMENT);
    state[size - 12] = 1; /* The string now claims more bytes than there are. */
    CHECK(shop_restore_state(second, state, size) == TFC_INVALID_ARGUMENT);
    free(state);
    CHECK(shop_run_label(second, &names, labelled) == TFC_OK);
    name = *(tfc_string *)labelled[SHOP_LABEL_OUTPUT_PREVIOUS].data;
    CHECK(name.size == 3 && !memcmp(name.data, "abc", 3));
    shop_destroy(second);
}

static float rows[ROWS][100], projected[THREADS][ROWS][3];

static void *project(void *result) {
    const int64_t shape[2] = {ROWS, 100};
    const tfc_options options = {sizeof options, 2, 0};
    tfc_tensor x = {rows, shape, 2, TFC_FLOAT32}, y;
    for (int turn = 0; turn < 10; turn++) { /* The library's thread pool comes and goes. */
        shop_model *model;
        CHECK(shop_create(&model, &options) == TFC_OK);
        CHECK(shop_run_project(model, &x, &y) == TFC_OK);
        memcpy(result, y.data, sizeof projected[0]);
        shop_destroy(model);
        outputs_can_be_the_next_inputs();
    }
    return NULL;
}

static void models_run_on_several_threads(void) {
    pthread_t threads[THREADS];
    for (int row = 0; row < ROWS; row++)
        rows[row][row % 100] = 1;
    for (int at = 0; at < THREADS; at++)
        CHECK(!pthread_create(&threads[at], NULL, project, projected[at]));
    for (int at = 0; at < THREADS; at++)
        CHECK(!pthread_join(threads[at], NULL) &&
              !memcmp(projected[at], projected[0], sizeof projected[0]));
    CHECK(projected[0][ROWS - 1][2] > 0.02989 && projected[0][ROWS - 1][2] < 0.0299);
}

int main(void) {
    CHECK(strstr(shop_describe(), "\"name\": \"shop\""));
    CHECK(strstr(halver_describe(), "\"name\": \"halver\""));
    errors_leave_the_model_usable();
    outputs_can_be_the_next_inputs();
    a_state_moves_to_another_model();
    models_run_on_several_threads();
    return 0;
}
