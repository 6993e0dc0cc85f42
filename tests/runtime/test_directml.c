/* DirectML's descriptors: what they become, how they are bound, and what is refused. tests/directml has each type's
 * values. */
#include "support.h"

#include <gradcl/directml.h>
#include <pthread.h>

#if UINTPTR_MAX == UINT64_MAX
#define SIZE_IS(name, bytes) _Static_assert(sizeof(gradcl_dml_##name##_desc) == (bytes), #name)
#define MEMBER_AT(name, member, bytes) _Static_assert(offsetof(gradcl_dml_##name##_desc, member) == (bytes), #member)
SIZE_IS(operator, 16);
SIZE_IS(tensor, 16);
SIZE_IS(buffer_tensor, 48);
MEMBER_AT(buffer_tensor, Sizes, 16);
MEMBER_AT(buffer_tensor, TotalTensorSizeInBytes, 32);
SIZE_IS(average_pooling, 64);
SIZE_IS(average_pooling1, 72);
MEMBER_AT(average_pooling1, IncludePadding, 64);
SIZE_IS(average_pooling_grad, 64);
MEMBER_AT(average_pooling_grad, IncludePadding, 56);
SIZE_IS(max_pooling, 56);
SIZE_IS(max_pooling1, 64);
SIZE_IS(max_pooling2, 72);
SIZE_IS(max_pooling_grad, 72);
MEMBER_AT(max_pooling_grad, DimensionCount, 24);
MEMBER_AT(max_pooling_grad, Strides, 32);
SIZE_IS(resample, 32);
SIZE_IS(resample1, 48);
SIZE_IS(resample_grad, 48);
SIZE_IS(resample2, 56);
SIZE_IS(resample_grad1, 56);
MEMBER_AT(resample_grad1, RoundingDirection, 20);
MEMBER_AT(resample_grad1, Scales, 32);
#endif

#define BUFFER(type, bytes, ...)                                                                                       \
    ((gradcl_dml_buffer_tensor_desc){type, 0, GRC_COUNT(((uint32_t[]){__VA_ARGS__})), (uint32_t[]){__VA_ARGS__}, NULL, \
                                     bytes, 0})
#define TENSOR(type, bytes, ...)                                                                                       \
    (&(gradcl_dml_tensor_desc){GRADCL_DML_TENSOR_TYPE_BUFFER, &BUFFER(type, bytes, __VA_ARGS__)})
#define IMAGE(height, width) TENSOR(GRADCL_DML_FLOAT32, 4 * (height) * (width), 1, 1, height, width)
#define WINDOW 2, ones, twos, none, none

static const uint32_t none[] = {0, 0}, ones[] = {1, 1}, twos[] = {2, 2};
static const float scales[] = {1, 1, 0.5F, 1.5F}, no_offsets[4];

static gradcl_status create(uint32_t type, const void *desc, gradcl_op **op) {
    return gradcl_dml_create(shared_context(), &(gradcl_dml_operator_desc){type, desc}, op);
}

static void check_gradient(uint32_t type, const void *desc, const float *x, const float *dy, const float *dx) {
    gradcl_op *op;
    OK(create(type, desc, &op));
    size_t dx_bytes = gradcl_tensor_bytes(gradcl_op_tensor(op, GRADCL_DX));
    gradcl_binding bindings[] = {
        {GRADCL_DX},
        {GRADCL_DY, .buffer = buffer_of(shared_context(), dy, gradcl_tensor_bytes(gradcl_op_tensor(op, GRADCL_DY)))},
        {GRADCL_X, .buffer = x ? buffer_of(shared_context(), x, dx_bytes) : NULL}};
    OK(gradcl_buffer_create(shared_context(), dx_bytes, &bindings[0].buffer));
    OK(gradcl_op_run(op, NULL, &GRADCL_RUN_ARGS(.bindings = bindings, .binding_count = x ? 3 : 2)));
    CHECK(buffer_holds(bindings[0].buffer, 0, dx, dx_bytes));
    for (int i = 0; i < 3; i++)
        gradcl_buffer_release(bindings[i].buffer);
    gradcl_op_release(op);
}

static void the_documented_examples_run(void) {
    check_gradient(131, &(gradcl_dml_max_pooling_grad_desc){IMAGE(3, 3), IMAGE(2, 2), IMAGE(3, 3), WINDOW, ones},
                   (float[]){1, 2, 3, 2, 4, 2, 5, 6, 7}, (float[]){1, 2, 4, 5}, (float[]){0, 0, 0, 0, 3, 0, 0, 4, 5});
    check_gradient(130, &(gradcl_dml_average_pooling_grad_desc){IMAGE(2, 2), IMAGE(3, 3), WINDOW, 0}, NULL,
                   (float[]){1, 2, 3, 4}, (float[]){0.25F, 0.75F, 0.5F, 1, 2.5F, 1.5F, 0.75F, 1.75F, 1});
    check_gradient(162,
                   &(gradcl_dml_resample_grad1_desc){IMAGE(1, 3), IMAGE(2, 2), 0, 1, 4, scales, no_offsets, no_offsets},
                   NULL, (float[]){4, 5, 6}, (float[]){9, 6, 0, 0});
}

static void check_line(uint32_t type, const void *desc, const char *line) {
    gradcl_op *op;
    OK(create(type, desc, &op));
    note("%s", gradcl_op_problem(op));
    CHECK(strcmp(gradcl_op_problem(op), line) == 0);
    gradcl_op_release(op);
}

static void each_descriptor_means_the_right_problem(void) {
    const gradcl_dml_tensor_desc *large = IMAGE(3, 3), *small = IMAGE(2, 2), *one = IMAGE(1, 1), *wide = IMAGE(1, 3);
    const float halves[] = {0.5F, 0.5F, 0.5F, 0.5F};
    gradcl_dml_buffer_tensor_desc broadcast = BUFFER(GRADCL_DML_FLOAT32, 12, 1, 1, 3, 3);
    broadcast.Strides = (uint32_t[]){0, 0, 0, 1};
    check_line(56, &(gradcl_dml_average_pooling_desc){large, small, 2, twos, twos, ones, none, 1},
               "avg_pool x=1x1x3x3 window=2 stride=2 pad_begin=1 include_pad=1");
    check_line(166, &(gradcl_dml_average_pooling1_desc){large, one, WINDOW, twos, 0},
               "avg_pool x=1x1x3x3 window=2 dilation=2");
    check_line(58, &(gradcl_dml_max_pooling_desc){&(gradcl_dml_tensor_desc){1, &broadcast}, small, WINDOW},
               "max_pool x=1x1x3x3 window=2 x.strides=1,1,0,1");
    check_line(91, &(gradcl_dml_max_pooling1_desc){large, small, TENSOR(3, 16, 1, 1, 2, 2), WINDOW},
               "max_pool x=1x1x3x3 window=2 indices=1 indices.type=u32");
    check_line(110, &(gradcl_dml_max_pooling2_desc){large, one, NULL, WINDOW, twos},
               "max_pool x=1x1x3x3 window=2 dilation=2");
    check_line(96, &(gradcl_dml_resample_desc){small, wide, 0, 4, scales},
               "resample x=1x1x2x2 y=1x1x1x3 scale=1,1,0.5,1.5 round=half_up");
    check_line(116, &(gradcl_dml_resample1_desc){small, wide, 1, 4, scales, halves, no_offsets},
               "resample x=1x1x2x2 y=1x1x1x3 mode=linear scale=1,1,0.5,1.5 input_offset=0.5 output_offset=0");
    check_line(161, &(gradcl_dml_resample2_desc){small, wide, 0, 0, 4, scales, no_offsets, halves},
               "resample x=1x1x2x2 y=1x1x1x3 scale=1,1,0.5,1.5 input_offset=0 output_offset=0.5 round=ceil");
    check_line(134, &(gradcl_dml_resample_grad_desc){wide, small, 0, 4, scales, halves, no_offsets},
               "resample_grad x=1x1x2x2 y=1x1x1x3 scale=1,1,0.5,1.5 input_offset=0.5 output_offset=0 round=half_up");
}

static void bad_descriptors_are_refused_by_member(void) {
    const gradcl_dml_tensor_desc *large = IMAGE(3, 3), *small = IMAGE(2, 2);
    gradcl_op *op;
    REFUSED(gradcl_dml_create(shared_context(), NULL, &op), "desc is NULL");
    REFUSED(create(58, NULL, &op), "Desc is NULL");
    FAILS(create(77, large, &op), GRADCL_ERROR_UNSUPPORTED, "LSTM");
    REFUSED(create(58, &(gradcl_dml_max_pooling_desc){NULL, small, WINDOW}, &op), "InputTensor is NULL");
    REFUSED(create(58, &(gradcl_dml_max_pooling_desc){large, small, 2, ones, NULL, none, none}, &op),
            "WindowSize is NULL");
    REFUSED(create(58, &(gradcl_dml_max_pooling_desc){large, small, 2, none, twos, none, none}, &op),
            "Strides[0] is 0");
    REFUSED(create(58, &(gradcl_dml_max_pooling_desc){large, small, 4, ones, twos, none, none}, &op),
            "DimensionCount is 4");
    REFUSED(create(58, &(gradcl_dml_max_pooling_desc){large, TENSOR(2, 8, 1, 1, 2, 2), WINDOW}, &op), "same DataType");
    REFUSED(create(58, &(gradcl_dml_max_pooling_desc){large, TENSOR(1, 12, 1, 1, 2, 2), WINDOW}, &op),
            "TotalTensorSizeInBytes is 12");
    REFUSED(create(58, &(gradcl_dml_max_pooling_desc){large, large, WINDOW}, &op), "y has size 3");
    REFUSED(create(91, &(gradcl_dml_max_pooling1_desc){large, small, small, WINDOW}, &op), "UINT32");
    REFUSED(create(131, &(gradcl_dml_max_pooling_grad_desc){large, small, large, WINDOW, NULL}, &op),
            "Dilations is NULL");
    REFUSED(
        create(131, &(gradcl_dml_max_pooling_grad_desc){TENSOR(2, 18, 1, 1, 3, 3), small, large, WINDOW, ones}, &op),
        "same DataType");
    REFUSED(create(96, &(gradcl_dml_resample_desc){small, large, 0, 2, scales}, &op), "ScaleCount is 2");
    REFUSED(create(96, &(gradcl_dml_resample_desc){small, large, 0, 4, no_offsets}, &op), "Scales[0]");
    REFUSED(create(116, &(gradcl_dml_resample1_desc){small, large, 0, 4, scales, no_offsets, NULL}, &op),
            "OutputPixelOffsets is NULL");
    CHECK(!op);
}

#define FLOATS(...) TENSOR(GRADCL_DML_FLOAT32, 1024, __VA_ARGS__)
#define INTS(...) TENSOR(GRADCL_DML_INT32, 1024, __VA_ARGS__)
#define DATA(...) buffer_of(shared_context(), (float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__}))
#define HOLDS(buffer, ...) buffer_holds(buffer, 0, (float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__}))
#define RUN(op, ...)                                                                                                   \
    gradcl_op_run(op, NULL,                                                                                            \
                  &GRADCL_RUN_ARGS(.bindings = (gradcl_binding[]){__VA_ARGS__},                                        \
                                   .binding_count = GRC_COUNT(((gradcl_binding[]){__VA_ARGS__}))))

static void release_all(gradcl_op *op, gradcl_buffer *const *buffers) {
    while (*buffers)
        gradcl_buffer_release(*buffers++);
    gradcl_op_release(op);
}

static void the_usual_layers_are_one_operator(void) {
    const gradcl_dml_operator_desc leaky = {GRADCL_DML_ACTIVATION_LEAKY_RELU,
                                            &(gradcl_dml_activation_leaky_relu_desc){.Alpha = 0.25F}};
    gradcl_dml_convolution_desc conv = {FLOATS(1, 2, 3, 3),
                                        FLOATS(4, 2, 2, 2),
                                        FLOATS(1, 4, 1, 1),
                                        FLOATS(1, 4, 2, 2),
                                        GRADCL_DML_CONVOLUTION_MODE_CROSS_CORRELATION,
                                        GRADCL_DML_CONVOLUTION_DIRECTION_FORWARD,
                                        2,
                                        ones,
                                        ones,
                                        none,
                                        none,
                                        none,
                                        1,
                                        &leaky};
    check_line(GRADCL_DML_CONVOLUTION, &conv, "conv x=1x2x3x3 w=4x2x2x2 bias=1 activation=leaky_relu alpha=0.25");
    conv.FilterTensor = FLOATS(2, 4, 2, 2);
    conv.OutputTensor = FLOATS(1, 4, 7, 7);
    conv.Direction = GRADCL_DML_CONVOLUTION_DIRECTION_BACKWARD;
    conv.Strides = twos;
    conv.OutputPadding = ones;
    check_line(GRADCL_DML_CONVOLUTION, &conv,
               "conv_transpose x=1x2x3x3 w=2x4x2x2 stride=2 output_pad=1 bias=1 activation=leaky_relu alpha=0.25");
    gradcl_dml_buffer_tensor_desc row = BUFFER(GRADCL_DML_FLOAT32, 16, 2, 4);
    row.Strides = (uint32_t[]){0, 1};
    check_line(GRADCL_DML_GEMM,
               &(gradcl_dml_gemm_desc){FLOATS(2, 3), FLOATS(3, 4), &(gradcl_dml_tensor_desc){1, &row}, FLOATS(2, 4), 0,
                                       0, 2, 1},
               "matmul x=2x3 w=3x4 scale=2 bias=1");
    check_line(GRADCL_DML_MEAN_VARIANCE_NORMALIZATION2,
               &(gradcl_dml_mean_variance_normalization2_desc){FLOATS(2, 4), FLOATS(1, 4), NULL, FLOATS(2, 4), 1, ones,
                                                               0, 1, 1e-5F},
               "rms_norm x=2x4 axis=1 affine=1");
}

static void tensors_are_bound_by_position(void) {
    gradcl_op *op;
    gradcl_buffer *a = DATA(1, 2), *b = DATA(3, 4), *y = DATA(0);
    gradcl_binding first = {GRADCL_INPUT, 0, a}, second = {GRADCL_INPUT, 1, b}, result = {GRADCL_OUTPUT, 0, y};
    OK(create(GRADCL_DML_GEMM, &(gradcl_dml_gemm_desc){FLOATS(1, 2), FLOATS(2, 1), NULL, FLOATS(1, 1), .Alpha = 1},
              &op));
    CHECK(gradcl_op_operand(op, 1)->role == GRADCL_INPUT && gradcl_op_operand(op, 1)->index == 1);
    CHECK(gradcl_op_operand(op, 2)->role == GRADCL_OUTPUT && gradcl_op_operand(op, 2)->access == GRADCL_WRITE);
    CHECK(!gradcl_op_operand(op, 3) && gradcl_op_tensor(op, GRADCL_INPUT)->sizes[1] == 2 &&
          !gradcl_op_tensor(op, GRADCL_X));
    REFUSED(RUN(op, first, result), "GEMM: BTensor (input 1) is not bound");
    REFUSED(RUN(op, first, second, second, result), "BTensor is bound twice");
    REFUSED(RUN(op, first, second, {GRADCL_INPUT, 2, a}, result), "CTensor is bound to a buffer, but was NULL");
    REFUSED(RUN(op, first, second, {GRADCL_OUTPUT, 1, y}), "output is bound with index 1");
    REFUSED(RUN(op, {GRADCL_X, 0, a}, second, result), "x is bound");
    REFUSED(RUN(op, first, {GRADCL_INPUT, 1, y}, result), "BTensor is too small");
    REFUSED(RUN(op, first, second, {GRADCL_OUTPUT, 0, a}), "OutputTensor overlaps ATensor");
    gradcl_weights *weights;
    REFUSED(gradcl_weights_create(op, NULL, b, 0, &weights), "GEMM: the operator was not created with packed weights");
    CHECK(HOLDS(y, 0));
    OK(RUN(op, result, {GRADCL_INPUT, 2}, second, first));
    CHECK(HOLDS(y, 11));
    gradcl_op_release(op);

    OK(create(GRADCL_DML_MAX_POOLING,
              &(gradcl_dml_max_pooling_desc){IMAGE(1, 2), IMAGE(1, 1), 2, ones, (uint32_t[]){1, 2}, none, none}, &op));
    CHECK(gradcl_op_operand(op, 0)->role == GRADCL_X && gradcl_op_operand(op, 1)->role == GRADCL_Y);
    REFUSED(RUN(op, first, {GRADCL_X, 0, b}, result), "InputTensor is bound twice");
    OK(RUN(op, first, {GRADCL_Y, 0, y}));
    CHECK(HOLDS(y, 2));
    release_all(op, (gradcl_buffer *[]){a, b, y, NULL});
}

static gradcl_op *hardmax_of_four(void) {
    gradcl_op *op;
    OK(create(GRADCL_DML_ACTIVATION_HARDMAX, &(gradcl_dml_activation_hardmax_desc){FLOATS(4), FLOATS(4)}, &op));
    return op;
}

static void steps_keep_to_their_workspace(void) {
    enum { MARGIN = 64 };
    static const char zeros[4096];
    gradcl_op *op = hardmax_of_four();
    uint64_t bytes = gradcl_op_workspace_bytes(op);
    CHECK(bytes && bytes + MARGIN + MARGIN <= sizeof zeros && strchr(gradcl_op_problem(op), '\n'));
    gradcl_buffer *x = DATA(1, 5, 5, 2), *y = DATA(7, 7, 7, 7),
                  *room = buffer_of(shared_context(), zeros, bytes + MARGIN + MARGIN);
    gradcl_binding bindings[] = {{GRADCL_INPUT, 0, x}, {GRADCL_OUTPUT, 0, y}};
    gradcl_run_args args = GRADCL_RUN_ARGS(.bindings = bindings, .binding_count = 2, .workspace = room,
                                           .workspace_offset = MARGIN + MARGIN + 4);
    REFUSED(gradcl_op_run(op, NULL, &args), "workspace is too small");
    args.workspace_offset = MARGIN;
    bindings[0] = (gradcl_binding){GRADCL_INPUT, 0, room, .offset = MARGIN};
    REFUSED(gradcl_op_run(op, NULL, &args), "workspace overlaps InputTensor");
    CHECK(HOLDS(y, 7, 7, 7, 7));
    bindings[0] = (gradcl_binding){GRADCL_INPUT, 0, x};
    OK(gradcl_op_run(op, NULL, &args));
    CHECK(HOLDS(y, 0, 1, 0, 0) && buffer_holds(room, 0, zeros, MARGIN) &&
          buffer_holds(room, MARGIN + bytes, zeros, MARGIN));
    release_all(op, (gradcl_buffer *[]){x, y, room, NULL});
}

typedef struct worker {
    gradcl_op *op;
    gradcl_buffer *x, *y;
    float wanted[4];
    bool has_failed;
} worker;

static void *run_repeatedly(void *argument) {
    worker *w = argument;
    for (int i = 0; i < 100; i++) {
        float got[4];
        w->has_failed |= RUN(w->op, {GRADCL_INPUT, 0, w->x}, {GRADCL_OUTPUT, 0, w->y}) != GRADCL_OK ||
                         gradcl_buffer_download(w->y, NULL, 0, got, sizeof got) != GRADCL_OK ||
                         got[0] != w->wanted[0] || got[3] != w->wanted[3];
    }
    return NULL;
}

static void threads_share_an_operator_with_steps(void) {
    gradcl_op *op = hardmax_of_four();
    worker workers[] = {{op, DATA(9, 0, 0, 0), DATA(0, 0, 0, 0), {1}},
                        {op, DATA(0, 0, 0, 9), DATA(0, 0, 0, 0), {[3] = 1}}};
    pthread_t other;
    CHECK(pthread_create(&other, NULL, run_repeatedly, &workers[1]) == 0);
    run_repeatedly(&workers[0]);
    CHECK(pthread_join(other, NULL) == 0 && !workers[0].has_failed && !workers[1].has_failed);
    release_all(op, (gradcl_buffer *[]){workers[0].x, workers[0].y, workers[1].x, workers[1].y, NULL});
}

static void only_a_scatters_first_input_may_be_its_output(void) {
    gradcl_op *op;
    gradcl_buffer *x = DATA(1, 2, 3), *updates = DATA(4, 5, 6),
                  *at = buffer_of(shared_context(), (int32_t[]){2, 0, 9}, 12);
    gradcl_binding data = {GRADCL_INPUT, 0, x}, places = {GRADCL_INPUT, 1, at}, news = {GRADCL_INPUT, 2, updates};
    OK(create(GRADCL_DML_SCATTER, &(gradcl_dml_scatter_desc){FLOATS(3), INTS(3), FLOATS(3), FLOATS(3)}, &op));
    REFUSED(RUN(op, data, places, news, {GRADCL_OUTPUT, 0, updates}), "OutputTensor overlaps UpdatesTensor");
    OK(RUN(op, data, places, news, {GRADCL_OUTPUT, 0, x}));
    CHECK(HOLDS(x, 5, 2, 4));
    release_all(op, (gradcl_buffer *[]){x, updates, at, NULL});
}

/* With keys of 0, a query gets the mean of the values that it sees. */
static void attention_writes_into_its_caches(void) {
    gradcl_op *op;
    gradcl_dml_multihead_attention1_desc desc = {FLOATS(2, 2, 1),
                                                 FLOATS(2, 2, 1),
                                                 FLOATS(2, 2, 1),
                                                 .PastSequenceLengthsTensor = INTS(2),
                                                 FLOATS(2, 2, 1),
                                                 FLOATS(2, 1, 4, 1),
                                                 FLOATS(2, 1, 4, 1),
                                                 1,
                                                 0,
                                                 1,
                                                 1};
    gradcl_buffer *zeros = DATA(0, 0, 0, 0), *news = DATA(4, 9, 2, 6), *y = DATA(0, 0, 0, 0),
                  *keys = DATA(0, NAN, NAN, NAN, NAN, NAN, NAN, NAN),
                  *values = DATA(2, 7, 7, INFINITY, 7, 7, INFINITY, 7),
                  *lengths = buffer_of(shared_context(), (int32_t[]){1, 0}, 8);
    gradcl_binding bindings[] = {{GRADCL_INPUT, 0, zeros},   {GRADCL_INPUT, 1, zeros}, {GRADCL_INPUT, 2, news},
                                 {GRADCL_OUTPUT, 0, y},      {GRADCL_OUTPUT, 1, keys}, {GRADCL_OUTPUT, 2, values},
                                 {GRADCL_INPUT, 11, lengths}};
    for (uint32_t is_prompt = 0; is_prompt < 2; is_prompt++) {
        float got[4];
        OK(create(GRADCL_DML_MULTIHEAD_ATTENTION1, &desc, &op));
        OK(gradcl_op_run(op, NULL, &GRADCL_RUN_ARGS(.bindings = bindings, .binding_count = 7 - is_prompt)));
        OK(gradcl_buffer_download(y, NULL, 0, got, sizeof got));
        for (int i = 0; i < 4; i++)
            CHECK(fabsf(got[i] - (float[2][4]){{3, 5, 2, 4}, {4, 6.5F, 2, 4}}[is_prompt][i]) < 1e-5F);
        CHECK(HOLDS(values, is_prompt ? 4 : 2, is_prompt ? 9 : 4, 9, INFINITY, 2, 6, INFINITY, 7));
        gradcl_op_release(op);
        desc.PastSequenceLengthsTensor = NULL;
    }
    release_all(NULL, (gradcl_buffer *[]){zeros, news, y, keys, values, lengths, NULL});
}

static void the_other_types_name_their_bad_members(void) {
    const gradcl_dml_tensor_desc *pair = FLOATS(2), *square = FLOATS(2, 2), parts[] = {*square, *FLOATS(3, 3)};
    gradcl_op *op;
    FAILS(create(178, pair, &op), GRADCL_ERROR_UNSUPPORTED, "Type 178");
    FAILS(
        create(GRADCL_DML_MAX_POOLING, &(gradcl_dml_max_pooling_desc){INTS(1, 1, 3, 3), INTS(1, 1, 2, 2), WINDOW}, &op),
        GRADCL_ERROR_UNSUPPORTED, "InputTensor is INT32");
    REFUSED(create(GRADCL_DML_ELEMENT_WISE_ADD, &(gradcl_dml_element_wise_add_desc){pair, square, pair}, &op),
            "ATensor is 2 and BTensor is 2x2");
    REFUSED(create(GRADCL_DML_ELEMENT_WISE_SIN, &(gradcl_dml_element_wise_sin_desc){INTS(2), INTS(2)}, &op),
            "InputTensor's DataType is 6 (INT32)");
    REFUSED(create(GRADCL_DML_ELEMENT_WISE_ADD1,
                   &(gradcl_dml_element_wise_add1_desc){pair, pair, pair,
                                                        &(gradcl_dml_operator_desc){GRADCL_DML_GEMM, pair}},
                   &op),
            "FusedActivation's Type is 54 (GEMM)");
    REFUSED(create(GRADCL_DML_ARGMAX, &(gradcl_dml_argmax_desc){square, INTS(2, 1), 1, twos}, &op), "Axes[0] is 2");
    REFUSED(create(GRADCL_DML_ARGMAX, &(gradcl_dml_argmax_desc){square, INTS(2, 1), 2, ones}, &op), "Axes has 1 twice");
    REFUSED(create(GRADCL_DML_JOIN, &(gradcl_dml_join_desc){2, parts, FLOATS(5, 2)}, &op), "InputTensors[1] is 3x3");
    REFUSED(create(GRADCL_DML_GATHER, &(gradcl_dml_gather_desc){square, INTS(2, 3), square, 0, 1}, &op),
            "IndexDimensions: IndicesTensor is 2x3");
    REFUSED(create(GRADCL_DML_FILL_VALUE_CONSTANT, &(gradcl_dml_fill_value_constant_desc){pair, GRADCL_DML_INT8}, &op),
            "ValueDataType is 8 (INT8)");
    REFUSED(create(GRADCL_DML_GEMM, &(gradcl_dml_gemm_desc){square, FLOATS(3, 2), NULL, square, .Alpha = 1}, &op),
            "x is ATensor, w is BTensor");
    CHECK(!op);
}

SUITE(directml, TEST(the_documented_examples_run), TEST(each_descriptor_means_the_right_problem),
      TEST(the_usual_layers_are_one_operator), TEST(tensors_are_bound_by_position), TEST(steps_keep_to_their_workspace),
      TEST(threads_share_an_operator_with_steps), TEST(only_a_scatters_first_input_may_be_its_output),
      TEST(attention_writes_into_its_caches), TEST(the_other_types_name_their_bad_members),
      TEST(bad_descriptors_are_refused_by_member));
