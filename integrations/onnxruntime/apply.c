/* Adds operators to a tracer's graph, and writes the numbers in their lines. */
#include "tracer.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define NUMBER_BYTES 32

bool succeeded(tracer *t, gradcl_status status) {
    return require(t, status == GRADCL_OK, "%s", status == GRADCL_OK ? "" : gradcl_last_error());
}

gradcl_value on_device(tracer *t, value x) {
    if (!require(t, x.type, "an input is missing") || x.id)
        return x.id;
    gradcl_value unnamed = 0, *id = x.slot ? &t->imported[x.slot] : &unnamed;
    if (*id)
        return *id;
    gradcl_tensor tensor = tensor_of(x);
    const char *shared_name = t->model->slots[x.slot].shared_name;
    if (shared_name)
        succeeded(t, gradcl_graph_add_constant(t->graph, shared_name, NULL, NULL, id));
    else if (x.slot || !count_of(x)) /* an empty input needs no binding */
        succeeded(t, gradcl_graph_add_input(t->graph, &tensor, id));
    else
        succeeded(t, gradcl_graph_add_constant(t->graph, NULL, &tensor, x.host, id));
    return *id;
}

value from_device(tracer *t, gradcl_value id) {
    gradcl_tensor tensor;
    if (t->state != TRACING || !succeeded(t, gradcl_graph_get_tensor(t->graph, NULL, id, &tensor)))
        return (value){0};
    value y = {.type = tensor.type, .rank = (int)tensor.rank};
    memcpy(y.sizes, tensor.sizes, tensor.rank * sizeof y.sizes[0]);
    y.id = count_of(y) ? id : 0;
    return y;
}

/* Where `are_inputs`, only those that are there. */
static gradcl_port *graph_ports(tracer *t, const port *ports, bool are_inputs, uint32_t *count) {
    int given = 0;
    while (ports[given].role)
        given++;
    gradcl_port *made = take(t, given, sizeof *made);
    for (int i = 0; made && i < given; i++) {
        if (are_inputs && !ports[i].value.type)
            continue;
        bool follows_its_role = *count && made[*count - 1].role == ports[i].role;
        made[*count] = (gradcl_port){ports[i].role, follows_its_role ? made[*count - 1].index + 1 : 0,
                                     are_inputs ? on_device(t, ports[i].value) : 0};
        ++*count;
    }
    return made;
}

static void add_line(tracer *t, const port *inputs, port *outputs, const char *format, va_list arguments) {
    char line[GRADCL_MAX_PROBLEM_BYTES];
    uint32_t input_count = 0, output_count = 0;
    require(t, vsnprintf(line, sizeof line, format, arguments) < (int)sizeof line, "its problem line is too long");
    gradcl_port *read = graph_ports(t, inputs, true, &input_count);
    gradcl_port *written = graph_ports(t, outputs, false, &output_count);
    if (t->state == TRACING && succeeded(t, gradcl_graph_add(t->graph, line, read, input_count, written, output_count)))
        for (uint32_t i = 0; i < output_count; i++)
            outputs[i].value = from_device(t, written[i].value);
}

void apply_many(tracer *t, const port *inputs, port *outputs, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_line(t, inputs, outputs, format, arguments);
    va_end(arguments);
}

value apply(tracer *t, const port *inputs, const char *format, ...) {
    port outputs[] = {{GRADCL_Y}, {0}};
    va_list arguments;
    va_start(arguments, format);
    add_line(t, inputs, outputs, format, arguments);
    va_end(arguments);
    return outputs[0].value;
}

static const char *separated(tracer *t, list numbers, const char *separator) {
    char *text = take(t, numbers.count + 1, NUMBER_BYTES), *end = text;
    for (int i = 0; text && i < numbers.count; i++)
        end += snprintf(end, NUMBER_BYTES, "%s%" PRId64, i ? separator : "", numbers.at[i]);
    return text ? text : "";
}

const char *commas(tracer *t, list numbers) {
    return separated(t, numbers, ",");
}

const char *shape_text(tracer *t, list sizes) {
    return sizes.count ? separated(t, sizes, "x") : "scalar";
}

const char *real_text(tracer *t, double real) {
    char local[NUMBER_BYTES], *text = take(t, 1, NUMBER_BYTES), *end = text;
    if (!text || isnan(real))
        return "nan";
    snprintf(local, sizeof local, "%.17g", real);
    for (const char *c = local; *c; c++)
        if (strchr("0123456789+-einf", *c))
            *end++ = *c;
        else if (end > text && end[-1] != '.') /* the locale's decimal point, of any length */
            *end++ = '.';
    return text;
}

const char *element_text(tracer *t, value x) {
    if (is_real(x.type))
        return real_text(t, real_at(x, 0));
    if (x.type != GRADCL_U64)
        return commas(t, LIST(whole_at(x, 0)));
    char *text = take(t, 1, NUMBER_BYTES);
    if (text)
        snprintf(text, NUMBER_BYTES, "%" PRIu64, (uint64_t)whole_at(x, 0));
    return text ? text : "";
}
