/* The graph's objects: plans for other sizes, siblings, threads, refusals and failures. */
#include "faults.h"
#include "graph/graph.h"
#include "support.h"

#include <pthread.h>

enum { WIDTH = 8, MAX_ROWS = 40 };

/* y = relu(x w + 1) with w = 2 I, folded from a named constant. */
typedef struct small {
    gradcl_graph *graph;
    gradcl_value x, y;
} small;

static gradcl_status add_one(gradcl_graph *graph, const char *line, gradcl_value x, gradcl_value w, gradcl_value *y) {
    gradcl_port output = {GRADCL_Y};
    GRC_TRY(gradcl_graph_add(graph, line, (gradcl_port[]){{GRADCL_X, .value = x}, {GRADCL_W, .value = w}}, w ? 2 : 1,
                             &output, 1));
    *y = output.value;
    return GRADCL_OK;
}

static gradcl_status build(gradcl_context *context, gradcl_graph_options options, small *made) {
    float identity[WIDTH][WIDTH] = {{0}};
    gradcl_value w;
    for (int i = 0; i < WIDTH; i++)
        identity[i][i] = 1;
    GRC_TRY(gradcl_graph_create(context, &options, &made->graph));
    GRC_TRY(gradcl_graph_add_input(made->graph, &GRADCL_TENSOR(GRADCL_F32, 2, WIDTH), &made->x));
    GRC_TRY(options.sibling
                ? gradcl_graph_add_constant(made->graph, "w", NULL, NULL, &w)
                : gradcl_graph_add_constant(made->graph, "w", &GRADCL_TENSOR(GRADCL_F32, WIDTH, WIDTH), identity, &w));
    GRC_TRY(add_one(made->graph, "elementwise function=x*2", w, 0, &w));
    GRC_TRY(add_one(made->graph, "matmul", made->x, w, &made->y));
    GRC_TRY(add_one(made->graph, "elementwise function=x+s0", made->y, 0, &made->y));
    GRC_TRY(add_one(made->graph, " activation\tactivation=relu\r\n", made->y, 0, &made->y));
    return gradcl_graph_add_output(made->graph, made->y);
}

/* Its buffer has x, and then y. */
static gradcl_status run(const small *g, gradcl_buffer *buffer, int64_t rows) {
    gradcl_graph_binding bindings[] = {{g->x, .buffer = buffer, .tensor = &GRADCL_TENSOR(GRADCL_F32, rows, WIDTH)},
                                       {g->y, .buffer = buffer, .offset = sizeof(float[MAX_ROWS][WIDTH])}};
    gradcl_scalar scalars[] = {{GRADCL_S0, .value = 1}, {GRADCL_SEED}};
    return gradcl_graph_run(
        g->graph, &GRADCL_GRAPH_ARGS(.binding_count = 2, .bindings = bindings, .scalars = scalars, .scalar_count = 2));
}

static gradcl_buffer *input_buffer(gradcl_context *context, int first) {
    float data[2][MAX_ROWS * WIDTH] = {{0}};
    for (int i = 0; i < MAX_ROWS * WIDTH; i++)
        data[0][i] = (float)((first + i) % 11 - 5);
    return buffer_of(context, data, sizeof data);
}

static bool is_right(gradcl_buffer *buffer, int64_t rows) {
    float data[2][MAX_ROWS * WIDTH];
    bool right = gradcl_buffer_download(buffer, NULL, 0, data, sizeof data) == GRADCL_OK;
    for (int i = 0; right && i < rows * WIDTH; i++)
        right = data[1][i] == fmaxf(2 * data[0][i] + 1, 0);
    return right;
}

static int plan_count(const gradcl_graph *graph) {
    int count = 0;
    for (const grc_graph_plan *plan = graph->plans; plan; plan = plan->next)
        count++;
    return count;
}

static void other_sizes_get_plans_under_a_limit(void) {
    small g;
    gradcl_buffer *buffer = input_buffer(shared_context(), 0);
    OK(build(shared_context(), GRADCL_GRAPH_OPTIONS(.max_plans = 3), &g));
    for (int64_t rows = 0; rows < MAX_ROWS; rows++) {
        OK(run(&g, buffer, rows));
        OK(run(&g, buffer, 1));
        CHECK(is_right(buffer, rows) && plan_count(g.graph) <= 3);
        CHECK(json_object_size(g.graph->commons->constants) == 2); /* w, and what was folded from it */
    }
    faults = (fault_state){.countdown = -1};
    OK(run(&g, buffer, 1));
    OK(run(&g, buffer, MAX_ROWS - 2));
    CHECK(faults.allocations == 0 && faults.transfers == 0);

    gradcl_tensor y;
    gradcl_graph_binding longer = {g.x, .tensor = &GRADCL_TENSOR(GRADCL_F32, 99, WIDTH)};
    OK(gradcl_graph_get_tensor(g.graph, &GRADCL_GRAPH_ARGS(.binding_count = 1, .bindings = &longer), g.y, &y));
    CHECK(y.rank == 2 && y.sizes[0] == 99 && y.strides[0] == WIDTH);
    gradcl_graph_release(g.graph);
    gradcl_buffer_release(buffer);
}

static void siblings_share_constants_and_outlive_each_other(void) {
    small first, second;
    gradcl_buffer *buffer = input_buffer(shared_context(), 0);
    OK(build(shared_context(), GRADCL_GRAPH_OPTIONS(.max_plans = 0), &first));
    OK(gradcl_graph_compile(first.graph, NULL));
    faults = (fault_state){.countdown = -1};
    OK(build(shared_context(), GRADCL_GRAPH_OPTIONS(.sibling = first.graph), &second));
    OK(gradcl_graph_compile(second.graph, NULL));
    CHECK(faults.transfers == 0 && first.graph->plans->steps->weights == second.graph->plans->steps->weights);
    gradcl_graph_release(first.graph);
    OK(run(&second, buffer, 5));
    CHECK(is_right(buffer, 5));
    gradcl_graph_release(second.graph);
    gradcl_buffer_release(buffer);
}

static void a_constant_may_stay_in_its_buffer(void) {
    const float data[] = {9, 1, 2, 3, 4}, wanted[] = {7, 10, 15, 22};
    gradcl_buffer *buffer = buffer_of(shared_context(), data, sizeof data),
                  *out = buffer_of(shared_context(), data, 16);
    gradcl_tensor square = GRADCL_TENSOR(GRADCL_F32, 2, 2);
    gradcl_graph *graph;
    gradcl_value x, w, y;
    OK(gradcl_graph_create(shared_context(), NULL, &graph));
    OK(gradcl_graph_add_input(graph, &square, &x));
    REFUSED(gradcl_graph_add_constant_buffer(graph, NULL, &square, buffer, 8, &w), "too small");
    OK(gradcl_graph_add_constant_buffer(graph, NULL, &square, buffer, 4, &w));
    OK(add_one(graph, "matmul", x, w, &y));
    OK(gradcl_graph_add_output(graph, y));
    gradcl_graph_binding bindings[] = {{x, .buffer = buffer, .offset = 4}, {y, .buffer = out}};
    OK(gradcl_graph_run(graph, &GRADCL_GRAPH_ARGS(.binding_count = 2, .bindings = bindings)));
    CHECK(buffer_holds(out, 0, wanted, sizeof wanted));
    gradcl_buffer_release(buffer);
    gradcl_buffer_release(out);
    gradcl_graph_release(graph);
}

typedef struct worker {
    const small *g;
    gradcl_buffer *buffer;
    int64_t rows;
    bool is_right;
} worker;

static void *work(void *argument) {
    worker *w = argument;
    for (int i = 0; i < 50; i++)
        w->is_right &= run(w->g, w->buffer, w->rows) == GRADCL_OK && is_right(w->buffer, w->rows);
    return NULL;
}

static void threads_run_one_graph(void) {
    small g;
    worker workers[4];
    pthread_t threads[4];
    OK(build(shared_context(), GRADCL_GRAPH_OPTIONS(.max_plans = 2), &g));
    for (int i = 0; i < 4; i++) {
        workers[i] = (worker){&g, input_buffer(shared_context(), i), 3 + i, true};
        CHECK(pthread_create(&threads[i], NULL, work, &workers[i]) == 0);
    }
    for (int i = 0; i < 4; i++) {
        CHECK(pthread_join(threads[i], NULL) == 0 && workers[i].is_right);
        gradcl_buffer_release(workers[i].buffer);
    }
    gradcl_graph_release(g.graph);
}

static void a_bad_addition_is_refused_and_changes_nothing(void) {
    static const char *const lines[][2] = {{"softmux", "unknown operator 'softmux'"},
                                           {"softmax x.layout=last", "the graph chooses"},
                                           {"softmax axis=7", "axis is 7"},
                                           {"softmax x=3x3", "it must be f32 3x3"},
                                           {"elementwise function=x+x1", "x1 is missing"},
                                           {"split axis=1 sizes=3,4", "add up to 7"},
                                           {"split axis=1 sizes=9,-1", "sizes must be"},
                                           {"split axis=1", "sizes and axis"},
                                           {"join axis=2", "axis is 2"}};
    small g;
    gradcl_value y;
    OK(build(shared_context(), GRADCL_GRAPH_OPTIONS(.max_plans = 0), &g));
    int values = g.graph->net.value_count, nodes = g.graph->net.node_count;
    for (int i = 0; i < GRC_COUNT(lines); i++)
        REFUSED(add_one(g.graph, lines[i][0], g.x, 0, &y), lines[i][1]);
    REFUSED(add_one(g.graph, "softmax", 999, 0, &y), "no value 999");
    REFUSED(add_one(g.graph, "softmax", g.x, g.x, &y), "softmax has no tensor w");
    REFUSED(gradcl_graph_add_reshape(g.graph, g.x, 2, (int64_t[]){3, GRADCL_LEFT_OVER}, &y), "cannot be reshaped");
    REFUSED(gradcl_graph_add_reshape(g.graph, g.x, 2, (int64_t[]){-1, -1}, &y), "cannot be reshaped");
    REFUSED(gradcl_graph_add_transpose(g.graph, g.x, 2, (int64_t[]){1, 1}, &y), "each of x's 2 once");
    REFUSED(gradcl_graph_add_broadcast(g.graph, g.x, 2, (int64_t[]){4, WIDTH}, &y), "does not broadcast");
    REFUSED(gradcl_graph_add_constant(g.graph, "v", NULL, NULL, &y), "no sibling has one named 'v'");
    REFUSED(gradcl_graph_add_output(g.graph, g.x), "is an input");
    CHECK(g.graph->net.value_count == values && g.graph->net.node_count == nodes);
    OK(gradcl_graph_compile(g.graph, NULL));
    REFUSED(add_one(g.graph, "softmax", g.x, 0, &y), "has been compiled");
    gradcl_graph_release(g.graph);
}

static void a_bad_run_is_refused(void) {
    small g;
    gradcl_buffer *buffer = input_buffer(shared_context(), 0);
    OK(build(shared_context(), GRADCL_GRAPH_OPTIONS(.max_plans = 0), &g));
    gradcl_graph_binding bindings[] = {{g.x, .buffer = buffer}, {g.y, .buffer = buffer, .offset = 4}};
    gradcl_graph_args args = GRADCL_GRAPH_ARGS(.binding_count = 1, .bindings = bindings);
    REFUSED(gradcl_graph_run(g.graph, &args), "is not bound");
    args.binding_count = 2;
    REFUSED(gradcl_graph_run(g.graph, &args), "overlaps");
    bindings[1].offset = 256;
    REFUSED(gradcl_graph_run(g.graph, &args), "s0 is missing");
    bindings->tensor = &GRADCL_TENSOR(GRADCL_F16, 2, WIDTH);
    REFUSED(gradcl_graph_run(g.graph, &args), "was added as f32");
    bindings->tensor = &GRADCL_TENSOR(GRADCL_F32, 2, 5);
    REFUSED(gradcl_graph_run(g.graph, &args), "at these sizes");
    REFUSED(run(&g, buffer, MAX_ROWS + 1), "too small");
    OK(run(&g, buffer, 2));
    CHECK(is_right(buffer, 2));
    gradcl_graph_release(g.graph);
    gradcl_buffer_release(buffer);
}

static void any_one_failure_is_reported_and_leaks_nothing(void) {
    bool injected = true;
    for (long n = 0; injected; n++) { /* the first round fails nothing, and loads the kernels */
        small g = {0};
        gradcl_buffer *buffer = input_buffer(shared_context(), 0);
        note("call %ld", n);
        faults = (fault_state){.countdown = n ? n : -1};
        gradcl_status status = build(shared_context(), GRADCL_GRAPH_OPTIONS(.max_plans = 1), &g);
        bool is_built = status == GRADCL_OK;
        status = is_built ? run(&g, buffer, 3) : status;
        injected = !n || faults.countdown == 0;
        faults.countdown = -1;
        CHECK(status == GRADCL_OK ? is_right(buffer, 3) : status == GRADCL_ERROR_OUT_OF_MEMORY && n && injected);
        CHECK(!is_built || (run(&g, buffer, 4) == GRADCL_OK && is_right(buffer, 4)));
        gradcl_graph_release(g.graph);
        OK(gradcl_stream_finish(gradcl_context_stream(shared_context())));
        /* A failed fusion leaves other kernels, which the context keeps. */
        CHECK(!n || status == GRADCL_OK || (faults.live_allocations == 0 && faults.live_objects == 0));
        gradcl_buffer_release(buffer);
    }
}

SUITE(graph, TEST(other_sizes_get_plans_under_a_limit), TEST(siblings_share_constants_and_outlive_each_other),
      TEST(a_constant_may_stay_in_its_buffer), TEST(threads_run_one_graph),
      TEST(a_bad_addition_is_refused_and_changes_nothing), TEST(a_bad_run_is_refused),
      TEST(any_one_failure_is_reported_and_leaks_nothing));
