/* DirectML's descriptors: their layout, the documented examples, and what is refused. */
#include "support.h"

#include <gradcl/directml.h>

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

SUITE(directml, TEST(the_documented_examples_run), TEST(each_descriptor_means_the_right_problem),
      TEST(bad_descriptors_are_refused_by_member));
